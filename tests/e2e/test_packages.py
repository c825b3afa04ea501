"""nnpackages as folders and zips, with several models and with settings."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from builder import Graph, Model, Quantization, Tensor, constant, schema

WIRING = {
    "pkg-inputs": ["1:0:1", "0:0:0"],
    "pkg-outputs": ["2:0:0", "1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0", "2:0:0"]}],
}


def single(operator, count=1, dtype="float32", grid=None):
    graph = Graph([Tensor(dtype, [2], grid) for _ in range(count)], [Tensor(dtype, [2], grid)])
    graph.add(operator, graph.inputs, graph.outputs)
    return Model([graph])


def running_sum():
    """It starts at 100, by a subgraph."""
    model = Model()
    index, initializer = model.add_graph()
    main, handles = model.graphs[0], [Tensor("resource", []) for _ in range(2)]
    for graph, handle in zip(model.graphs, handles, strict=True):
        graph.add("VAR_HANDLE", [], handle, schema.VarHandleOptionsT("", "sum"))
    initializer.add("ASSIGN_VARIABLE", [handles[1], constant(np.float32([100, 100]))], [])
    x, before, after = (Tensor("float32", [2]) for _ in range(3))
    main.add("CALL_ONCE", [], [], schema.CallOnceOptionsT(index))
    main.add("READ_VARIABLE", handles[:1], before)
    main.add("ADD", [before, x], after)
    main.add("ASSIGN_VARIABLE", [handles[0], after], [])
    main.inputs, main.outputs = [x], [after]
    return model


def pack(user, models, **keys):
    names = [f"modèle{index}.tflite" for index in range(len(models))]
    user.write("pkg/metadata/MANIFEST", json.dumps({"models": names, **keys}))
    for name, model in zip(names, models, strict=True):
        (user.folder / "pkg" / name).write_bytes(model.to_bytes())


def pack_three(user, **changes):
    in_bytes = single("RELU", dtype="int8", grid=Quantization(0.5, 1))
    pack(user, [single("NEG"), single("SUB", 2), in_bytes], **(WIRING | changes))


def infer(user, model, *inputs, flags=()):
    words = []
    for index, values in enumerate(inputs):
        np.save(user.folder / f"{index}.npy", np.float32(values))
        words += ["--input", f"{index}.npy"]
    user.onecc("infer", model, *words, *flags, "--output_dir", "out")
    return [np.load(path).tolist() for path in sorted(user.folder.glob("out/*"))]


def test_connected_models_run_from_a_folder_and_from_zips(user):
    pack_three(user)
    shutil.make_archive(user.folder / "flat", "zip", user.folder / "pkg")
    shutil.make_archive(user.folder / "nested", "zip", user.folder, "pkg")
    for package in ("pkg", "flat.zip", "nested.zip"):
        assert infer(user, package, [10, 20], [-3, 4]) == [[7, 1], [-7, -24]]


def test_each_model_keeps_its_own_state(user):
    chain = {"pkg-inputs": ["0:0:0"], "pkg-outputs": ["1:0:0"]}
    chain["model-connect"] = [{"from": "0:0:0", "to": ["1:0:0"]}]
    pack(user, [running_sum(), running_sum()], **chain)
    outputs = infer(user, "pkg", [[1, 2], [1, 2]], flags=["--each", "--carry_state"])
    assert outputs == [[[201, 202], [303, 306]]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pkg-inputs": ["0:0:0"]}, "input 1:0:1 is in neither"),
        ({"pkg-inputs": ["0:0:0", "1:0:1", "1:0:0"]}, "input 1:0:0 is fed twice"),
        ({"pkg-outputs": ["3:0:0"]}, "there is no output 3:0:0"),
        ({"pkg-outputs": []}, 'no "pkg-outputs"'),
        ({"pkg-outputs": ["1:0"]}, "'1:0' is not of the form"),
        ({"pkg-outputs": ["1:1:0"]}, "not in subgraph 0"),
        ({"model-connect": [{"from": "2:0:0", "to": ["1:0:0"]}]}, "must lead to a later model"),
        ({"model-connect": ["0:0:0"]}, "must be an array of objects"),
    ],
)
def test_faulty_wiring_is_named(user, changes, message):
    pack_three(user, **changes)
    assert message in user.onecc("inspect", "pkg", status=1).stderr


def test_faulty_zips_are_named(user):
    def refusal(files, edit=lambda data: data, method=zipfile.ZIP_STORED):
        path = user.folder / "pkg.zip"
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        path.write_bytes(edit(path.read_bytes()))
        return user.onecc("inspect", path, status=1).stderr

    good = {"metadata/MANIFEST": '{"models": ["m"]}', "m": single("NEG").to_bytes()}
    assert "has no metadata/MANIFEST" in refusal({"m": ""})
    assert "several packages" in refusal({f"{top}/metadata/MANIFEST": "" for top in "ab"})
    assert "outside the package" in refusal(
        {"metadata/MANIFEST": '{"models": ["../m"]}', "../m": ""}
    )
    assert "truncated" in refusal(good, lambda data: data[:-30])
    assert "CRC" in refusal(good, lambda data: data.replace(b"TFL3", b"TFL4"))
    assert "past the limit" in refusal(good | {"m": bytes(10**7)}, method=zipfile.ZIP_BZIP2)


def test_settings_apply_unless_flags_say_otherwise(user):
    def profile(*flags):
        report = user.json("profile", "pkg", "--runs", "1", *flags)
        return report["threads"], report["operators"][0]["backend"]

    pack(user, [single("NEG")], configs=["run.cfg"])
    lines = [
        "\ufeffNUM_THREADS=2",
        "",
        " NUM_THREADS = 3 # the last",
        "BACKENDS=trix;reference;cpu",
    ]
    user.write("pkg/metadata/run.cfg", "\r\n".join([*lines, "TRACING_MODE=1", "EXECUTOR=", "oops"]))
    assert profile() == (3, "reference")
    assert profile("--threads", "1", "-b", "cpu") == (1, "cpu")
    user.environment |= {"NUM_THREADS": "2", "BACKENDS": "ruy"}
    assert profile() == (2, "cpu")
    user.environment |= {"NUM_THREADS": "", "BACKENDS": ""}
    warnings = user.onecc("check", "pkg").stderr
    assert "TRACING_MODE=1 is not applied" in warnings
    assert "'oops' is not KEY=value" in warnings
    user.write("pkg/metadata/run.cfg", "NUM_THREADS=many")
    assert "NUM_THREADS must be a number" in user.onecc("check", "pkg", status=1).stderr
