"""Tiny files in place of those that the examples take for the reader's own."""

import json
import struct

import numpy as np
from builder import Graph, Model, Tensor, constant, schema
from caffe_nets import Caffe, Caffe2
from pictures import encoded, noise
from programs import BUILD, REPOSITORY
from serving import onnx_model
from vendors import ECHO, write_program

SHAPE = [1, 8, 8, 3]
CLASSES = 5
SAMPLES = 8
STEPS = {
    "one-import-tflite": "input_path = net.tflite\noutput_path = cfg.circle",
    "one-quantize": "input_path = cfg.circle\noutput_path = q8.circle\ninput_data = samples.npy",
}
PARTITION = "[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opcode\n[OPCODE]\n"
APP = "#include <oned.h>\nint main(void) { return oned_last_error() == 0; }\n"


def floats(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def classifier():
    def tensor(name, shape=SHAPE):
        return Tensor("float32", shape, name=name)

    x, y = tensor("x"), tensor("y", [1, CLASSES])
    graph = Graph([x], [y])
    layer = [x, constant(floats(3, 3, 3, 3)), constant(floats(3))]
    conv = graph.add(
        "CONV_2D", layer, tensor("head/conv"), schema.Conv2DOptionsT(strideW=1, strideH=1)
    )
    total = graph.add("ADD", [conv, x], tensor("head/add"))
    flat = graph.add("RESHAPE", [total, constant(np.int32([1, 192]))], tensor("flat", [1, 192]))
    layer = [flat, constant(floats(CLASSES, 192) / 20)]
    logits = graph.add("FULLY_CONNECTED", layer, tensor("logits", [1, CLASSES]))
    graph.add("SOFTMAX", [logits], y, schema.SoftmaxOptionsT(1.0))
    return Model([graph]).to_bytes()


def onnx_classifier():
    """It computes what classifier() does only roughly, but has the same ports."""
    weights = ", ".join(map(str, floats(192 * CLASSES) / 20))
    return onnx_model(f"""net (float{SHAPE} x) => (float[1, {CLASSES}] y)
        <float[192, {CLASSES}] w = {{{weights}}}>
        {{ flat = Flatten(x)  logits = MatMul(flat, w)  y = Softmax(logits) }}""")


def detector():
    """Its inputs are the detections that it gives."""
    shapes = [[1, 2, 4], [1, 2], [1, 2], [1]]
    inputs, outputs = ([Tensor("float32", shape) for shape in shapes] for _ in range(2))
    graph = Graph(inputs, outputs)
    for x, y in zip(inputs, outputs, strict=True):
        graph.add("ABS", [x], y)
    return Model([graph]).to_bytes()


def denoiser():
    frame, state, total = (
        Tensor("float32", [1, 3], name=name) for name in ("frame", "state_in", "state_out")
    )
    graph = Graph([frame, state], [total])
    graph.add("ADD", [frame, state], total)
    return Model([graph]).to_bytes()


def write_data(user):
    for name, shape in {
        "x": SHAPE,
        "image": SHAPE,
        "samples": [SAMPLES, *SHAPE],
        "images": [SAMPLES, *SHAPE],
        "frames": [4, 1, 3],
        "targets": [SAMPLES, CLASSES],
    }.items():
        np.save(user.folder / name, floats(*shape))
    floats(*SHAPE).tofile(user.folder / "input.raw")
    user.write("list.txt", "x.npy\nimage.npy\n")

    classes = np.arange(SAMPLES) % CLASSES
    np.save(user.folder / "classes", classes)
    user.write("classes.txt", "".join(f"{label}\n" for label in classes))
    user.write("labels.txt", "".join(f"class {label}\n" for label in range(CLASSES)))
    user.write("transcripts.txt", "one\ntwo\n")
    write_program(user.folder / "word_errors.py", '#!/bin/sh\nwc -w "$2"\n')

    (user.folder / "photos").mkdir()
    for seed, name in enumerate(["cat", "dog", *(f"photos/{i}" for i in range(SAMPLES))]):
        (user.folder / f"{name}.jpg").write_bytes(encoded(".jpg", noise(12, 16, 3, seed=seed)))

    detections = [[[[0, 0, 1, 1]] * 2], [[0, 0]], [[0.9, 0.1]], [1]]
    np.savez(user.folder / "images", *map(np.float32, detections))
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 8, 8], "area": 64}
    image = {"id": 1, "width": 8, "height": 8}
    truth = {"images": [image], "annotations": [box], "categories": [{"id": 1}]}
    user.write("instances.json", json.dumps(truth))


def write_models(user):
    for name, content in {
        "net.tflite": classifier(),
        "speech.circle": classifier(),
        "net.onnx": onnx_classifier(),
        "ssd.tflite": detector(),
        "denoiser.tflite": denoiser(),
    }.items():
        (user.folder / name).write_bytes(content)

    caffe = Caffe(user)
    caffe.add("Scale", caffe.input(1, 3, 8, 8), "", (3,))
    caffe.save().rename(user.folder / "deploy.prototxt")
    caffe2 = Caffe2(user)
    caffe2.add("Mul", ["data", floats(1)])
    (user.folder / "init_net.pb").write_bytes(caffe2.init)
    (user.folder / "predict_net.pb").write_bytes(caffe2.predict)

    user.onecc("import", "-i", "net.tflite", "-o", "net.circle")
    user.onecc("create-quant-dataset", "-i", "numpy", "-l", "list.txt", "-p", "calibration.h5")
    user.onecc("quantize", "-i", "net.circle", "-o", "net.q8.circle", "-d", "samples.npy")
    user.onecc("pack", "-i", "net.q8.circle", "-o", "packages")


def write_configurations(user):
    def cfg(*steps):
        switches = "".join(f"{step} = True\n" for step in steps)
        return f"[onecc]\n{switches}" + "".join(f"[{step}]\n{STEPS[step]}\n" for step in steps)

    user.write("import.cfg", cfg("one-import-tflite"))
    for name in ("net.cfg", "models/net.cfg"):
        user.write(name, cfg(*STEPS))
    user.write("npu.part", PARTITION + "FULLY_CONNECTED=npu\n")


def write_vendors_tools(user):
    """The NPU is the example plug-in, whose files of the type "dense" hold a matrix."""
    header = struct.pack("<4sHH", b"DNS1", CLASSES, 192)
    (user.folder / "tail.bin").write_bytes(header + floats(CLASSES, 192).tobytes())
    write_program(user.folder / "bin/npu-compile", '#!/bin/sh\ncp tail.bin "$2"\n')
    for name in ("npu-profile", "npu-infer", "small-compile", "large-compile", "small-infer"):
        write_program(user.folder / "bin" / name, ECHO)
    user.write("top1.py", "print('class 0')\n")


def write_stand_ins(user):
    """Also links to the folders of the repository that examples name."""
    write_data(user)
    write_models(user)
    write_configurations(user)
    write_vendors_tools(user)
    user.write("app.c", APP)
    (user.folder / "build").symlink_to(BUILD)
    for name in ("backends", "docs"):
        (user.folder / name).symlink_to(REPOSITORY / name)


def write_frozen_graph(path):
    from tensorflow_graphs import tf, v1

    with tf.Graph().as_default() as graph:
        image = v1.placeholder(tf.float32, [1, None, None, 3], "input")
        tf.matmul(tf.reduce_mean(image, [1, 2]), floats(3, CLASSES), name="logits")
    path.write_bytes(graph.as_graph_def().SerializeToString())


def write_saved_model(path):
    from tensorflow_graphs import tf

    module = tf.Module()
    module.serve = tf.function(tf.nn.relu, input_signature=[tf.TensorSpec(SHAPE)])
    tf.saved_model.save(module, path, module.serve)


def write_keras_model(path):
    import keras

    keras.Sequential([keras.Input(SHAPE[1:]), keras.layers.Dense(CLASSES)]).save(path)


# TensorFlow takes seconds to load, so these are made only for the examples that name them.
ON_DEMAND = {
    "frozen.pb": write_frozen_graph,
    "saved_model": write_saved_model,
    "net.keras": write_keras_model,
    "net.h5": write_keras_model,
}
