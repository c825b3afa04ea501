"""`onecc eval` gives the scores of NumPy and pycocotools, on data in every format."""

import json
import os
import subprocess

import h5py
import numpy as np
import pytest
from builder import Graph, Model, Quantization, Tensor, schema
from programs import BUILD, User
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@pytest.fixture
def user(product, tmp_path, monkeypatch):
    """Shares the daemon, in an empty folder that is also the current one."""
    monkeypatch.setattr(product.user, "folder", tmp_path)
    monkeypatch.chdir(tmp_path)
    return product.user


def save_echo(user: User, *inputs: Tensor) -> None:
    """A model whose outputs are its inputs."""
    graph = Graph(list(inputs))
    for x in inputs:
        y = Tensor(x.dtype, None, x.quantization, name=f"{x.name}_out")
        graph.outputs.append(graph.add("ABS", [x], y, schema.AbsOptionsT()))
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())


@pytest.fixture
def classified(user):
    random = np.random.default_rng(1)
    scores, labels = np.float32(random.integers(0, 6, [60, 7])), random.integers(0, 7, 60)
    save_echo(user, Tensor("float32", [1, 7], name="x"))
    np.save("x.npy", scores)
    np.save("y.npy", labels)
    ranks = np.argmax(np.argsort(-scores, kind="stable") == labels[:, None], axis=1)
    return scores, labels, ranks


def test_top_k_accuracy_gives_ties_to_the_first_class(user, classified):
    ranks = classified[2]
    result = user.json("eval", "net.tflite", "-d", "x.npy", "--labels", "y.npy", "--top_k", "3")
    metrics = {"top3": np.mean(ranks < 3), "top1": np.mean(ranks < 1)}
    assert result == {"samples": 60, "metric": "top3", "score": metrics["top3"], "metrics": metrics}


def test_every_format_gives_the_same_score(user, classified):
    scores, labels, ranks = classified
    np.savez_compressed("both.npz", x=scores[:, None], labels=labels)
    np.save("bytes.npy", np.uint8(scores))
    user.write("y.txt", "\ufeff" + "".join(f" {label + 1}\r\n\r\n" for label in labels))
    os.mkdir("folder")
    for index, row in enumerate(scores):
        np.save(f"folder/{index}.npy", row[None] if index % 2 else row)
        row.tofile(f"{index}.raw")
    user.write("raw.txt", "".join(f"{index}.raw\n" for index in range(60)))
    user.onecc("create-quant-dataset", "-i", "rawdata", "-l", "raw.txt", "-p", "raw.h5")
    for words in (
        "-d both.npz --labels both.npz",
        "-d bytes.npy --cast_data --labels y.txt --class_offset 1",
        "-d folder -f dir --labels y.npy",
        "-d raw.h5 --labels y.npy",
    ):
        assert user.json("eval", "net.tflite", *words.split())["score"] == np.mean(ranks < 1)

    save_echo(user, Tensor("int8", [1, 7], Quantization(0.05, -100), name="x"))
    result = user.json("eval", "net.tflite", "-d", "x.npy", "--labels", "y.npy")
    assert result["score"] == np.mean(ranks < 1)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-d x.npy", 2, "give --labels, --script or --output_dir"),
        ("-d x.npy --labels y.npy --min_score 0.99", 3, "and --min_score is 0.99"),
        ("-d x.npy --labels short.txt", 1, "short.txt: there are 2 labels for 60 samples"),
        ("-d x.npy --labels words.txt", 1, "line 2: 'cat' is not the number of a class"),
        ("-d x.npy --labels x.npy", 1, "it holds float32, but classes are integers"),
        ("-d x.npy --labels y.npy --class_offset 9", 1, "the model's classes are 9 to 15"),
        ("-d x.npy --labels y.npy --box_format xyxy", 2, "--box_format is for detections"),
        ("-d x.npy --labels y.npy --scored_outputs z", 1, "the model has no output 'z'"),
        ("-d x.npy --labels cut.json", 1, "it is not COCO's JSON"),
        ("-d y.npy --labels y.npy", 1, "takes float32[1, 7], but its array is int64[60]"),
        ("-d wide.npy --labels y.npy", 1, "is given float64; --cast_data converts"),
        ("-d other.npz --labels y.npy", 1, "no array for input 'x'; its keys are 'a', 'b'"),
        ("-d x.npy --script short.txt", 1, "short.txt: Permission denied"),
        ("-d x.npy --script short.txt --top_k 2", 2, "--top_k does not apply to a --script"),
    ],
)
def test_bad_input_is_named(user, classified, words, status, message):
    user.write("short.txt", "1 2")
    user.write("words.txt", "1\ncat\n")
    user.write("cut.json", '{"images": [')
    np.save("wide.npy", np.float64(classified[0]))
    np.savez("other.npz", a=[1], b=[2])
    assert message in user.onecc("eval", "net.tflite", *words.split(), status=status).stderr


def test_a_script_scores_samples_of_different_shapes_on_the_client(user):
    save_echo(
        user,
        Tensor("float32", [1, 1], unknown=[1], name="a"),
        Tensor("int8", [1], Quantization(0.5, 0), name="b"),
    )
    for index in range(3):
        np.savez(f"{index}.npz", b=np.int8([index]), a=np.ones([1, index + 1], np.float32))
    user.write("list.txt", "0.npz\n1.npz\n2.npz\n")
    script = user.write("my score.sh", '#!/bin/sh\ncp -r "$1" kept\necho "$1"\nexit $(cat "$2")\n')
    script.chmod(0o755)
    words = ["eval", "net.tflite", "-d", "list.txt", "-f", "list", "--script", script.name]
    printed = user.onecc(*words, "--labels", user.write("status", "0")).stdout
    assert not os.path.exists(printed.strip())
    assert np.load("kept/2/output_0.npy").tolist() == [[1, 1, 1]]
    assert np.load("kept/1/output_1.npy").tolist() == [0.5]
    failed = user.onecc(*words, "--labels", user.write("status", "7"), status=3)
    assert "exited with status 7" in failed.stderr


def test_create_quant_dataset_writes_the_layout_of_one(user):
    arrays = [np.arange(6).reshape(2, 3).astype(dtype) for dtype in ("f4", "i8", "?", "f2", ">i4")]
    for index, array in enumerate(arrays):
        np.save(f"{index}.npy", array)
    user.write("list.txt", "0.npy 1.npy 2.npy 3.npy 4.npy\r\n\r\n" * 11)
    words = ["-i", "numpy", "-l", "list.txt", "-p", "data.h5"]
    alias = BUILD / "bin/one-create-quant-dataset"
    subprocess.run([alias, *words], env=user.environment, check=True)
    with h5py.File("data.h5") as file:
        assert len(file["value"]) == 11
        assert "rawData" not in file["value"].attrs
        for index, array in enumerate(arrays):
            stored = file[f"value/10/{index}"][()]
            assert (stored.dtype.name, stored.tolist()) == (array.dtype.name, array.tolist())

    user.write("list.txt", "0.npy 1.npy\n0.npy\n")
    refusal = user.onecc("create-quant-dataset", *words, status=1).stderr
    assert "sample 1 has 1 files, but sample 0 has 2" in refusal


def generated_scene(random, images, most):
    """Labels, and detections near them: with crowds, equal scores, misses and empty images."""
    truth = {"images": [], "annotations": [], "categories": [{"id": id} for id in (1, 2, 3, 5)]}
    boxes = np.zeros([images, most, 4], np.float32)
    classes, counts = random.integers(0, 5, [images, most]), random.integers(0, most + 1, images)
    scores = np.float32(random.integers(1, 40, [images, most]) / 64)
    for index, image in enumerate(random.permutation(images).tolist()):
        truth["images"].append({"id": image, "width": 512, "height": 256})
        boxes[index] = random.integers(1, 130, [most, 4])
        for _ in range(random.integers(0, 9)):
            box = random.integers(1, random.choice([30, 90, 200]), 4)
            category, is_crowd = int(random.integers(1, 4)), int(random.random() < 0.15)
            truth["annotations"].append(
                {"id": len(truth["annotations"]) + 1, "image_id": image, "category_id": category}
                | {"bbox": box.tolist(), "area": float(box[2] * box[3] * 0.8), "iscrowd": is_crowd}
            )
            for place in random.integers(0, most, 4):
                boxes[index, place] = np.abs(box + random.integers(-6, 7, 4) * box[2:].min() // 40)
                classes[index, place] = category - 1
                scores[index, place] += 0.25
    if most > 100:
        classes[:, : most - 10] = 0
    return truth, boxes, classes, scores, counts


@pytest.mark.parametrize(("seed", "most"), [(1, 20), (2, 8), (3, 160)])
def test_mean_average_precision_is_that_of_pycocotools(user, seed, most):
    truth, boxes, classes, scores, counts = generated_scene(np.random.default_rng(seed), 30, most)
    labels = COCO(user.write("truth.json", json.dumps(truth)))
    found = [
        {"image_id": image["id"], "category_id": int(classes[index, place]) + 1}
        | {"bbox": boxes[index, place].tolist(), "score": float(scores[index, place])}
        for index, image in enumerate(truth["images"])
        for place in range(counts[index])
    ]
    peer = COCOeval(labels, labels.loadRes(found), "bbox")
    peer.evaluate()
    peer.accumulate()
    peer.summarize()
    assert 0.01 < peer.stats[0] < 0.99

    corners = np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=2)
    shapes = {"b": [1, most, 4], "c": [1, most], "s": [1, most], "n": [1]}
    save_echo(user, *(Tensor("float32", shape, name=name) for name, shape in shapes.items()))
    for given, flags in [
        (corners[..., [1, 0, 3, 2]] / np.float32([256, 512] * 2), ""),
        (corners, "--box_format xyxy --box_units pixels --scored_outputs b_out,1,s_out,3"),
        (boxes, "--box_format xywh --box_units pixels"),
    ]:
        np.savez("data.npz", given, np.float32(classes), scores, np.float32(counts))
        words = f"-d data.npz --labels truth.json --class_offset 1 {flags}".split()
        metrics = user.json("eval", "net.tflite", *words)["metrics"]
        ours = [-1 if value is None else value for value in metrics.values()]
        np.testing.assert_allclose(ours, peer.stats, 0, 1e-12)
