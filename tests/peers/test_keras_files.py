"""How Keras files wire and store their models, the importer's flags, and files that are wrong."""

import importlib
import json
import zipfile

import h5py
import numpy as np
import pytest
from imported_models import assert_same, infer, ports
from keras_nets import BOTH, Net, assert_imports

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["keras", "tf_keras"])
def net(request):
    return Net(importlib.import_module(request.param))


@pytest.fixture
def keras3():
    return Net(importlib.import_module("keras"))


@pytest.fixture
def keras2():
    return Net(importlib.import_module("tf_keras"))


def imported(user, file, *flags, status=0):
    (user.folder / "net.circle").unlink(missing_ok=True)
    words = ["import", "tf", "--keras_model", "-i", file, "-o", "net.circle", *flags]
    message = user.onecc(*words, status=status).stderr
    assert (user.folder / "net.circle").exists() == (status == 0)
    return message


def block(net, name):
    """Its weights all have one shape but the kernels, so only values can show a wrong order."""
    k, x = net.layers, net.keras.Input((4,))
    y = k.BatchNormalization()(k.Dense(4)(x))
    return net.keras.Model(x, k.BatchNormalization()(k.Dense(4)(y)), name=name)


def test_nested_shared_and_frozen_layers_get_their_own_weights(product, net):
    k, x = net.layers, net.x(4)
    twice, frozen, thawed, shared = block(net, "a"), block(net, "b"), block(net, "c"), k.Dense(4)
    frozen.trainable = False
    thawed.layers[2].trainable = False
    chain = net.keras.Sequential([net.keras.Input((4,)), thawed, shared, k.Dense(4)])
    chain = net.keras.Sequential([net.keras.Input((4,)), chain, shared, block(net, "a")])
    a, b = net.keras.Input((4,)), net.keras.Input((4,))
    fork = net.keras.Model([a, b], [k.Dense(2)(a), k.Subtract()([a, b])])
    once = twice(shared(x))
    net.check(once, frozen(twice(shared(once))), chain(k.Dense(4)(x)), fork([x, once])[::-1])
    net.check(k.TimeDistributed(block(net, "d"))(net.x(3, 4)))
    if net.is_keras3:
        net.check(k.Pipeline([k.Rescaling(2.0), k.Dense(2)])(x))
    assert_imports(product.user, net.model(), net.feeds)


def classifier(net, shape=(None, None, 3)):
    k = net.layers
    layers = [k.InputLayer(shape, name="image"), k.Conv2D(4, 3, name="conv")]
    layers += [k.BatchNormalization(), k.ReLU(), k.GlobalAveragePooling2D(name="pool")]
    return net.with_seeded_weights(net.keras.Sequential([*layers, k.Dense(2, name="scores")]))


def test_a_sequential_keeps_its_names_and_open_sizes_and_is_fused(product, net):
    user, model = product.user, classifier(net)
    assert_imports(user, model, [net.values(3, 5, 7, 3)])
    user.onecc("import", "-i", "net.keras", "-o", "net.circle")
    assert ports(user, "inputs") == [("image", [-1, -1, -1, 3])]
    assert ports(user, "outputs") == [("scores", [-1, 2])]
    assert user.json("inspect", "net.h5")["operators"] == {
        "CONV_2D": 1,
        "MEAN": 1,
        "FULLY_CONNECTED": 1,
    }
    user.onecc("check", "net.keras")


def test_a_sequential_that_was_built_late_finds_its_input(product, net):
    model = net.keras.Sequential([net.layers.Dense(3), net.layers.Dense(2)])
    model.build((None, 5))
    assert_imports(product.user, net.with_seeded_weights(model), [net.values(2, 5)])


def test_dicts_name_the_ports_in_sorted_order(product, net):
    user, a, b = product.user, net.x(3), net.x(2)
    outputs = {"z": net.layers.Dense(1)(a), "y": net.layers.Dense(4)(b)}
    model = net.with_seeded_weights(net.keras.Model({"q": a, "p": b}, outputs))
    expected = model({"q": net.feeds[0], "p": net.feeds[1]})
    for suffix in BOTH:
        model.save(user.folder / f"net{suffix}")
        imported(user, f"net{suffix}")
        assert [name for name, _ in ports(user, "inputs") + ports(user, "outputs")] == list("pqyz")
        assert_same(infer(user, "net.circle", net.feeds[::-1]), [expected["y"], expected["z"]])


def test_a_stateful_layer_carries_its_state(product, net):
    x = net.keras.Input((2, 3), batch_size=1)
    model = net.with_seeded_weights(net.keras.Model(x, net.layers.LSTM(4, stateful=True)(x)))
    stream = net.values(3, 1, 2, 3)
    for suffix in BOTH:
        model.save(product.user.folder / f"net{suffix}")
    expected = np.stack([model(part) for part in stream])
    for suffix in BOTH:
        ours = infer(product.user, f"net{suffix}", [stream], "--each", "--carry_state")
        assert_same(ours, [expected])


def test_ports_keep_their_types_in_half_precision(product, keras3):
    x = keras3.feed(np.float16([[0.5, -1, 2]]))
    keras3.check(keras3.layers.Dense(2, dtype="float16")(x))
    model = keras3.model()
    model.save(product.user.folder / "net.keras")
    kernel, bias = (np.float32(weight) for weight in model.get_weights())
    expected = np.float16(np.float32(keras3.feeds[0]) @ kernel + bias)
    assert_same(infer(product.user, "net.keras", keras3.feeds), [expected])


def test_flags_pin_and_cut_the_network(product, keras3):
    user, model = product.user, classifier(keras3)
    model.save(user.folder / "net.h5")
    imported(user, "net.h5", "-s", "1, 6, 5, 3", "-O", "pool, conv:0")
    assert ports(user, "outputs") == [("pool", [1, 4]), ("conv:0", [1, 4, 3, 4])]
    x = keras3.values(1, 6, 5, 3)
    assert_same(infer(user, "net.circle", [x])[1:], [model.get_layer("conv")(x)])
    imported(user, "net.h5", "-I", "pool", "-s", "-1,4")
    x = keras3.values(2, 4)
    assert_same(infer(user, "net.circle", [x]), [model.get_layer("scores")(x)])

    assert "did you mean 'scores'" in imported(user, "net.h5", "-O", "score", status=1)
    assert "cannot become" in imported(user, "net.h5", "-s", "1,6,5,4", status=1)
    assert "give --input_shapes" in imported(user, "net.h5", "-I", "pool", status=1)
    assert "add it to --input_arrays" in imported(
        user, "net.h5", "-I", "pool", "-s", "1,4", "-O", "conv", status=1
    )
    assert "2 shapes for 1 inputs" in imported(user, "net.h5", "-s", "1:2", status=2)
    assert "not 'x'" in imported(user, "net.h5", "-s", "1,x", status=2)
    assert "--signature" in imported(user, "net.h5", "--signature", "a", status=2)


def edit_architecture(path, edit):
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        edit(config)
        # Early writers stored strings of a fixed length.
        file.attrs["model_config"] = np.bytes_(json.dumps(config))


def test_the_forms_of_early_keras_2_are_read(product, keras2):
    user, model, x = product.user, classifier(keras2, (5, 5, 3)), keras2.values(1, 5, 5, 3)
    model.save(user.folder / "net.h5")

    def as_bare_list(root):
        first, *root["config"] = root["config"]["layers"]
        root["config"][0]["config"]["batch_input_shape"] = first["config"]["batch_input_shape"]
        root["config"][2]["config"]["threshold"] = {"type": "ndarray", "value": 0.0}

    edit_architecture(user.folder / "net.h5", as_bare_list)
    assert_same(infer(user, "net.h5", [x]), [model(x)])

    def node(op, constants, **attributes):
        definition = {"name": op, "op": op, "input": ["a", "b"], "attr": attributes}
        return keras2.keras.src.engine.base_layer.TensorFlowOpLayer(definition, op, constants)

    real, index = {"type": "DT_FLOAT"}, {"type": "DT_INT32"}
    y = node("Sub", {0: np.float32(2)}, T=real)([keras2.x(3, 4)])
    keras2.check(node("Mean", {1: np.int32([1])}, T=real, Tidx=index, keep_dims={"b": True})([y]))
    keras2.model().save(user.folder / "net.h5")
    assert_same(infer(user, "net.h5", keras2.feeds), [(2 - keras2.feeds[0]).mean(1, keepdims=True)])


def test_all_that_is_unsupported_is_listed_at_once(product, net):
    k, x = net.layers, net.x(4, 4, 1)

    class Home(k.Layer):
        def call(self, x):
            return x

    inner = net.keras.Sequential([k.Lambda(lambda x: x * 2, name="double"), Home(name="home1")])
    net.check(Home(name="home2")(inner(x)), k.Resizing(2, 2, "bicubic", name="cubic")(x))
    net.check(k.Dropout(0.5, name="noise")(x, training=True), k.Flatten(name="fine")(x))
    for suffix in BOTH:
        net.model().save(product.user.folder / f"net{suffix}")
        message = imported(product.user, f"net{suffix}", status=1)
        assert "1 x Lambda: it holds Python code, which is never run" in message
        assert "2 x Home: it is not supported" in message and "('home1', 'home2')" in message
        assert "1 x Resizing: attribute interpolation = 'bicubic' is not supported" in message
        assert "1 x Dropout: attribute training = True is not supported ('noise')" in message
        imported(product.user, f"net{suffix}", "-O", "fine")


def test_files_without_a_network_or_with_other_weights_say_what_to_do(product, keras3):
    user, model, path = product.user, classifier(keras3), product.user.folder / "net.h5"
    model.save_weights(user.folder / "net.weights.h5")
    assert "holds only weights; build the model" in imported(user, "net.weights.h5", status=1)

    def refusal(edit):
        model.save(path)
        edit_architecture(path, lambda root: edit(root["config"]["layers"][-1]["config"]))
        return imported(user, "net.h5", status=1)

    assert "shape [4, 2], but the network needs [4, 3]" in refusal(lambda c: c.update(units=3))
    assert "needs 1 weights, but the file has 2" in refusal(lambda c: c.update(use_bias=False))
    assert "attribute novel = 3 is not" in refusal(lambda c: c.update(novel=3))
    assert "attribute units = 'two' is not" in refusal(lambda c: c.update(units="two"))
    assert "activation 'own' is not" in refusal(lambda c: c.update(activation="own"))

    model.save(path)
    with h5py.File(path, "r+") as file:
        file["model_weights"].move("scores", "moved")
        file["model_weights/scores"] = h5py.ExternalLink("other.h5", "/")
    assert "is a link, but must be stored in place" in imported(user, "net.h5", status=1)


def test_a_cycle_is_refused(product, keras2):
    keras2.each(keras2.x(3), keras2.layers.ReLU(name="loop"))
    keras2.model().save(product.user.folder / "net.h5")
    cycle = {"inbound_nodes": [[["loop", 0, 0, {}]]]}
    edit_architecture(
        product.user.folder / "net.h5", lambda root: root["config"]["layers"][1].update(cycle)
    )
    assert "'loop' depends on itself" in imported(product.user, "net.h5", status=1)


def test_damaged_files_are_refused(product, keras3):
    user, model = product.user, classifier(keras3)
    for suffix in BOTH:
        model.save(user.folder / f"net{suffix}")
        whole = (user.folder / f"net{suffix}").read_bytes()
        for size in (8, len(whole) // 2, len(whole) - 30):
            (user.folder / "cut").write_bytes(whole[:size])
            message = imported(user, "cut", status=1)
            assert "cut short" in message or "truncated" in message

    with zipfile.ZipFile(user.folder / "net.keras") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def repacked(**changes):
        with zipfile.ZipFile(user.folder / "new.keras", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (members | changes).items():
                if content is not None:
                    archive.writestr(name, content)
        return "new.keras"

    imported(user, repacked(**{"../outside": b"x"}))
    assert not list(user.root.rglob("outside"))
    assert "no model.weights.h5" in imported(user, repacked(**{"model.weights.h5": None}), status=1)
    assert "not valid JSON" in imported(user, repacked(**{"config.json": b"{"}), status=1)
    deep = b"[" * 100_000 + b"]" * 100_000
    assert "nested past the limit" in imported(user, repacked(**{"config.json": deep}), status=1)
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    (user.folder / "flipped.keras").write_bytes(flipped)
    assert "CRC" in imported(user, "flipped.keras", status=1)
