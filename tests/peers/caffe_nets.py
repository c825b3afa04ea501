"""Writes seeded Caffe and Caffe2 files, without either framework."""

import struct

import numpy as np


def varint(number):
    number %= 1 << 64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def field(number, value):
    """In protobuf's binary form. A list repeats the field, and an array is packed."""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else bytes(memoryview(value))
    return varint(number << 3 | 2) + varint(len(data)) + data


class Seeded:
    def __init__(self, user, seed=0):
        self.user = user
        self.random = np.random.default_rng(seed)
        self.feeds = {}

    def values(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def run(self, *words, status=0):
        """Imports to net.circle, and returns what was said."""
        (self.user.folder / "net.circle").unlink(missing_ok=True)
        message = self.user.onecc("import", *words, "-o", "net.circle", status=status).stderr
        assert (self.user.folder / "net.circle").exists() == (status == 0)
        return message


class Caffe(Seeded):
    def __init__(self, user, is_old=False):
        super().__init__(user)
        self.is_old = is_old
        self.head, self.text, self.weights = "", "", b""
        self.tops, self.blobs = [], {}

    def input(self, *shape, values=None):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = self.values(*shape) * 2 if values is None else np.float32(values)
        shape = self.feeds[name].shape
        if self.is_old:
            self.head += f'input: "{name}"\n' + "".join(f"input_dim: {n}\n" for n in shape)
        else:
            sizes = " ".join(f"dim: {size}" for size in shape)
            self.text += f'layer {{ name: "{name}" type: "Input" top: "{name}"\n'
            self.text += f"  input_param {{ shape {{ {sizes} }} }} }}\n"
        return name

    def blob(self, values):
        if self.is_old:
            sizes = (1, 1, 1, *values.shape)[-4:]
            shape = b"".join(field(1 + axis, size) for axis, size in enumerate(sizes))
        else:
            shape = field(7, field(1, list(values.shape)))
        return shape + field(5, values.ravel())

    def add(self, kind, bottoms, settings="", *blobs, tops=1):
        """A blob is an array, or the shape of a seeded one. `tops` is a count or a list."""
        name = f"{kind.lower()}{len(self.blobs)}"
        self.blobs[name] = [
            self.values(*b) if isinstance(b, tuple) else np.float32(b) for b in blobs
        ]
        if isinstance(tops, int):
            tops = [name] + [f"{name}_{index}" for index in range(1, tops)]
        words = [f"layers {{ type: {kind}" if self.is_old else f'layer {{ type: "{kind}"']
        words += [f'name: "{name}"', *(f'bottom: "{bottom}"' for bottom in bottoms.split())]
        self.text += " ".join([*words, *(f'top: "{top}"' for top in tops), f"\n  {settings} }}\n"])
        stored = [self.blob(values) for values in self.blobs[name]]
        if self.is_old:
            self.weights += field(2, field(4, name) + field(6, stored))
        else:
            self.weights += field(100, field(1, name) + field(7, stored))
        self.tops += [top for top in tops if top not in self.tops]
        return " ".join(tops)

    def save(self):
        (self.user.folder / "net.caffemodel").write_bytes(self.weights)
        return self.user.write("net.prototxt", self.head + self.text)

    def imported(self, *flags, status=0):
        self.save()
        return self.run(
            "caffe", "-i", "net.prototxt", "--weights", "net.caffemodel", *flags, status=status
        )


class Caffe2(Seeded):
    def __init__(self, user):
        super().__init__(user)
        self.init, self.predict, self.count = b"", b"", 0
        self.expected = {}

    def input(self, *shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = self.values(*shape) * 2
        return name, self.feeds[name]

    @staticmethod
    def operator(kind, inputs, outputs, arguments):
        encoded = []
        for name, value in arguments.items():
            is_list = isinstance(value, list)
            element = type(value[0] if is_list else value)
            number = {float: 5, int: 6}[element] if is_list else {float: 2, int: 3}.get(element, 4)
            encoded.append(field(1, name) + field(number, value))
        return field(2, field(1, inputs) + field(2, outputs) + field(4, kind) + field(5, encoded))

    def fill(self, kind, **arguments):
        self.count += 1
        self.init += self.operator(kind, [], [f"w{self.count}"], arguments)
        return f"w{self.count}"

    def weight(self, values):
        return self.fill(
            "GivenTensorFill", shape=list(values.shape), values=values.ravel().tolist()
        )

    def add(self, kind, inputs, expected=None, outputs=None, **arguments):
        """An input is a name, or an array for the init net. `expected` is for the first outputs."""
        names = [self.weight(item) if isinstance(item, np.ndarray) else item for item in inputs]
        self.count += 1
        outputs = outputs or [f"{kind}{self.count}"]
        self.predict += self.operator(kind, names, outputs, arguments)
        if expected is not None:
            results = expected if isinstance(expected, list) else [expected]
            self.expected |= {
                name: np.float32(y) for name, y in zip(outputs, results, strict=False)
            }
        return outputs[0]

    def imported(self, *flags, status=0):
        (self.user.folder / "init_net.pb").write_bytes(self.init)
        (self.user.folder / "predict_net.pb").write_bytes(self.predict)
        return self.run(
            "caffe2", "-i", "predict_net.pb", "--weights", "init_net.pb", *flags, status=status
        )

    def shapes(self):
        return ":".join(",".join(map(str, values.shape)) for values in self.feeds.values())
