"""SavedModels of TensorFlow 1 and 2: variables, signatures, state, and damaged folders."""

import shutil

import keras
import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_graphs import assert_same, graph_of, infer, ports, saved, tf, v1
from tensorflow_operators import floats

X, IDS = floats(2, 3), np.int32([3, 0])
DATA = "variables/variables.data-00000-of-00001"


class Twins(tf.Module):
    """Its variables have one name."""

    def __init__(self, units=4):
        self.second = tf.Variable(floats(3, units), name="w")
        self.first = tf.Variable(floats(5, 3), name="w")

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([None], tf.int32)])
    def score(self, x, ids):
        rows = tf.gather(self.first, ids) + self.first.gather_nd([[1], [2]])
        return {"sum": (x + rows) @ self.second, "rows": rows}

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def project(self, x):
        return x @ self.second, tf.raw_ops.VariableShape(input=self.first.handle)


@pytest.fixture(scope="module")
def twins(product):
    module = Twins()
    signatures = {"serving_default": module.score, "project": module.project}
    tf.saved_model.save(module, str(product.user.folder / "twins"), signatures)
    return module


@pytest.fixture
def copy(product, twins):
    shutil.rmtree(product.user.folder / "copy", ignore_errors=True)
    return shutil.copytree(product.user.folder / "twins", product.user.folder / "copy")


def convert(user, *flags, status=0):
    return user.onecc("import", "tf", *flags, "-o", "net.circle", status=status).stderr


@pytest.mark.parametrize("path", ["twins", "twins/", "twins/saved_model.pb"])
def test_ports_are_the_sorted_keys(product, twins, path):
    user = product.user
    assert "took the signature serving_default" in convert(user, "--saved_model", "-i", path)
    assert ports(user, "inputs") == [("ids", [-1]), ("x", [-1, 3])]
    assert [name for name, _ in ports(user, "outputs")] == ["rows", "sum"]
    expected = twins.score(X, IDS)
    assert_same(infer(user, "net.circle", [IDS, X]), [expected["rows"], expected["sum"]])


def test_flags_order_and_pin_the_ports(product, twins):
    convert(product.user, "-i", "twins", "-I", "x,ids", "-s", "2,3:2", "-O", "sum")
    assert ports(product.user, "inputs") == [("x", [2, 3]), ("ids", [2])]
    assert ports(product.user, "outputs") == [("sum", [2, 4])]
    assert "did you mean 'sum'" in convert(product.user, "-i", "twins", "-O", "summ", status=1)


def test_a_signature_is_chosen(product, twins):
    user, expected = product.user, twins.project(X)
    convert(user, "-i", "twins", "--signature", "project")
    assert_same(infer(user, "net.circle", [X]), expected)
    convert(user, "-i", "twins", "--signature", "serving_default,project")
    for model in ("net.circle", "twins"):
        assert_same(infer(user, model, [X], "--signature", "project"), expected)
    assert "serving_default, project" in convert(user, "-i", "twins", "--signature", "x", status=1)


def test_each_command_takes_the_folder(product, twins):
    user = product.user
    assert user.json("inspect", "twins")["operators"]["FULLY_CONNECTED"] >= 1
    np.save(user.folder / "ids.npy", IDS)
    np.save(user.folder / "x.npy", X)
    inputs = ["--input", "ids=ids.npy", "--input", "x=x.npy"]
    assert user.json("profile", "twins", "--runs", "1", *inputs)["operators"]
    user.onecc("check", "twins")
    user.onecc("import", "-i", "twins", "-o", "net.circle")


def test_the_graph_may_be_text(product, twins, copy):
    model = saved_model_pb2.SavedModel.FromString((copy / "saved_model.pb").read_bytes())
    (copy / "saved_model.pb").unlink()
    (copy / "saved_model.pbtxt").write_text(text_format.MessageToString(model))
    assert_same(infer(product.user, "copy", [X], "--signature", "project"), twins.project(X))


@pytest.mark.parametrize("use_resource", [False, True])
def test_tensorflow_1(product, tensorflow_1, use_resource):
    user, name = product.user, f"old-{use_resource}"
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], "input")
        kernel = v1.get_variable("kernel", initializer=floats(3, 2), use_resource=use_resource)
        hidden = tf.matmul(x, kernel, name="hidden")
        twice = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * kernel[0]), [0, hidden])[
            1
        ]
        y = tf.cond(x[0, 0] > x[0, 1], lambda: twice + kernel[1], lambda: twice - kernel[2])
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(user.folder / name))
        signature = v1.saved_model.predict_signature_def({"image": x}, {"scores": y})
        saver = v1.train.Saver({"another/key": kernel})
        builder.add_meta_graph_and_variables(session, ["train"], saver=saver)
        builder.add_meta_graph(["serve"], {"predict": signature}, saver=saver)
        builder.save()
        expected = session.run([y, hidden], {x: X})
    assert_same(infer(user, name, [X]), expected[:1])
    convert(
        user, "--saved_model", "--v1", "-i", name, "--tags", "train", "-I", "input", "-O", "hidden"
    )
    assert_same(infer(user, "net.circle", [X]), expected[1:])
    assert "'train', 'serve'" in convert(user, "-i", name, "--tags", "gpu", status=1)


def test_assigned_variables_are_state(product):
    class Counter(tf.Module):
        def __init__(self):
            self.total, self.last = tf.Variable([1.0, 2.0, 3.0]), tf.Variable([0.0] * 3)

        @tf.function(input_signature=[tf.TensorSpec([3])])
        def add(self, x):
            before = self.total + self.last
            self.last.assign(x)
            if tf.reduce_sum(x) > 0:
                self.total.assign_add(x)
            for _ in tf.range(2):
                self.total.assign_sub(x / 4)
            return before, self.total * 1

    counter, steps = Counter(), np.float32([[1, 2, 3], [-4, 0, 1], [2, 2, 2]])
    tf.saved_model.save(counter, str(product.user.folder / "counter"), counter.add)
    expected = [np.stack(outputs) for outputs in zip(*map(counter.add, steps), strict=True)]
    assert_same(infer(product.user, "counter", [steps], "--each", "--carry_state"), expected)


def test_a_table_is_filled_once(product):
    module = tf.Module()
    entries = tf.lookup.KeyValueTensorInitializer(np.int64([7, 3]), np.int64([70, 30]))
    module.table = tf.lookup.StaticHashTable(entries, -1)
    find = tf.function(
        lambda keys: (module.table.lookup(keys), module.table.size()),
        [tf.TensorSpec([None], tf.int64)],
        autograph=False,
    )
    tf.saved_model.save(module, str(product.user.folder / "table"), find)
    keys = np.int64([3, 4, 7])
    assert_same(infer(product.user, "table", [keys]), find(keys))


def test_a_frozen_graph_keeps_the_initializer_of_its_table(product):
    def look_up(keys):
        table = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64)
        tf.raw_ops.InitializeTableV2(table_handle=table, keys=np.int64([7]), values=np.int64([70]))
        return tf.raw_ops.LookupTableFindV2(
            table_handle=table, keys=keys, default_value=np.int64(0)
        )

    keys = np.int64([3, 7])
    graph_def = graph_of(look_up, [keys])[0].as_graph_def()
    assert_same(infer(product.user, saved(product.user, graph_def), [keys]), [np.int64([0, 70])])


def test_an_exported_keras_model_with_loops_and_attention(product):
    keras.utils.set_random_seed(1)
    tokens = keras.Input([None], dtype="int32")
    x = keras.layers.Embedding(9, 4, mask_zero=True)(tokens)
    x = keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))(x)
    x = keras.layers.MultiHeadAttention(2, 3, dropout=0.1)(x, x)
    model = keras.Model(tokens, keras.layers.GRU(2)(keras.layers.LayerNormalization()(x)))
    model.export(product.user.folder / "reader", verbose=False)
    convert(product.user, "-i", "reader")
    for ids in (np.int32([[1, 5, 0], [2, 8, 3]]), np.int32([[4] * 5])):
        assert_same(infer(product.user, "net.circle", [ids]), [model(ids)])


def test_a_changed_byte_fails_the_checksum(product, copy):
    for name, place in ((DATA, 5), ("variables/variables.index", 20)):
        whole = (copy / name).read_bytes()
        (copy / name).write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        said = convert(product.user, "-i", "copy", status=1)
        assert "checksum" in said and name in said and "save the model again" in said
        (copy / name).write_bytes(whole)


@pytest.mark.parametrize("name", [DATA, "variables/variables.index", "saved_model.pb"])
def test_a_cut_or_missing_file_is_named(product, copy, name):
    whole = (copy / name).read_bytes()
    for size in (0, 3, 50):
        (copy / name).write_bytes(whole[:size])
        assert name in convert(product.user, "-i", "copy", status=1)
    (copy / name).unlink()
    assert name in convert(product.user, "-i", "copy", status=1)


def test_variables_of_another_model_do_not_fit(product, copy):
    other = Twins(units=6)
    tf.saved_model.save(other, str(product.user.folder / "other"), other.score)
    shutil.copytree(product.user.folder / "other/variables", copy / "variables", dirs_exist_ok=True)
    assert "[3, 4], but the checkpoint has [3, 6]" in convert(product.user, "-i", "copy", status=1)


def test_a_wrong_format_or_no_signature_says_what_to_do(product, twins):
    user = product.user
    assert "give --saved_model" in convert(user, "--graph_def", "-i", "twins", status=1)
    shutil.copy(user.folder / "twins/saved_model.pb", user.folder / "alone.pb")
    assert "graph of a SavedModel" in convert(user, "-i", "alone.pb", status=1)
    tf.saved_model.save(tf.Module(), str(user.folder / "bare"))
    assert "signatures=" in convert(user, "-i", "bare", status=1)
