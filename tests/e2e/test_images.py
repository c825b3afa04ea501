"""Images, raw files and HDF5 as inputs and samples. OpenCV is the peer."""

import subprocess

import cv2
import h5py
import numpy as np
import pytest
from builder import Graph, Model, Quantization, Tensor
from litert import LiteRT
from numpy.testing import assert_allclose, assert_array_equal
from pictures import (
    classifier,
    cmyk_jpeg,
    decoded,
    encoded,
    exif,
    identity,
    interlaced_png,
    noise,
    png,
    segment,
    with_exif,
)
from programs import BUILD, User

ANY_SIZE = identity([1, None, None, 3])
PHOTO = encoded(".png", noise(30, 44, 3))
RGB = decoded(PHOTO)
JPEG = encoded(".jpg", noise(30, 44, 3))
TO_UNIT = ["--image_mean", "127.5", "--image_scale", "1/127.5"]


@pytest.fixture(scope="module")
def daemon_owner(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("images").resolve())
    yield user
    user.end_programs()


@pytest.fixture
def user(daemon_owner, tmp_path):
    """All tests share one daemon."""
    daemon_owner.folder = tmp_path.resolve()
    return daemon_owner


def save(user, files):
    for name, content in files.items():
        user.write(name, "").write_bytes(content)


def infer(user, model, content, *flags, name="a.png", status=0):
    save(user, {"net.tflite": model, name: content})
    words = ["net.tflite", "-b", "reference", "--input", name, "--output_dir", "out", *flags]
    return user.onecc("infer", *words, status=status).stderr


def tensor(user, *arguments, **keywords):
    assert "warning" not in infer(user, *arguments, **keywords)
    return np.load(user.folder / "out/output_0.npy")


PALETTE = {b"PLTE": noise(16, 3).tobytes(), b"tRNS": bytes(4)}
KINDS = {
    "colour.PNG": PHOTO,
    "grey.png": encoded(".png", noise(5, 7)),
    "alpha.png": encoded(".png", noise(5, 7, 4)),
    "grey_alpha.png": png(7, 5, 8, 4, noise(5, 14)),
    "one_bit.png": png(16, 5, 1, 0, noise(5, 2)),
    "palette.png": png(8, 5, 4, 3, noise(5, 4), PALETTE),
    "interlaced.png": interlaced_png(noise(11, 13)),
    "png_misnamed.jpg": PHOTO,
    "no_extension": JPEG,
    "colour.JPEG": JPEG,
    "grey.jpg": encoded(".jpg", noise(9, 17)),
    "progressive.jpg": encoded(".jpg", noise(30, 44, 3), cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
    "trailer.jpg": JPEG + b"a phone's video",
    "bad_exif.jpg": with_exif(JPEG, b"II*\0\xff\xff\xff\xff"),
    "turned.png": png(7, 5, 8, 0, noise(5, 7), {b"eXIf": exif(6, ">")}),
    **{f"turned_{n}.jpg": with_exif(JPEG, exif(n, "<>"[n % 2])) for n in range(1, 9)},
}


@pytest.mark.parametrize("name", KINDS)
def test_an_image_decodes_as_in_opencv(user, name):
    assert_array_equal(tensor(user, ANY_SIZE, KINDS[name], name=name)[0], decoded(KINDS[name]))


def test_16_bits_keep_their_precision(user):
    pixels = noise(5, 7, 3, dtype=np.uint16)
    assert_allclose(tensor(user, ANY_SIZE, encoded(".png", pixels))[0], pixels[..., ::-1] / 257)


def test_cmyk_becomes_rgb(user):
    content = cmyk_jpeg([250, 200, 225, 210])
    # OpenCV divides by 256 and truncates.
    assert_allclose(tensor(user, ANY_SIZE, content)[0], decoded(content), atol=1)


def endless_scans():
    content = KINDS["progressive.jpg"]
    start = content.index(b"\xff\xda")
    end = content.index(b"\xff\xc4", start)
    # A first scan at full precision may be repeated.
    scan = content[start : start + 13] + b"\0" + content[start + 14 : end]
    return content[:start] + scan * 600 + b"\xff\xd9"


FRAME = JPEG.index(b"\xff\xc0")
BAD = {
    "empty.png": (b"", "it is empty"),
    "page.jpg": (b"<html>404</html>", "neither a PNG nor a JPEG"),
    "other.BMP": (encoded(".bmp", noise(2, 2, 3)), "neither a PNG nor a JPEG"),
    "short.png": (PHOTO[:2000], "cut short"),
    "short.jpg": (JPEG[:-500], "cut short"),
    "header.jpg": (JPEG[:100], "cut short"),
    "flipped.png": (PHOTO[:2000] + b"????" + PHOTO[2004:], "damaged"),
    "hole.jpg": (JPEG[:1000] + JPEG[1500:], "damaged"),
    "frameless.jpg": (b"\xff\xd8" + segment(0xFE, b"") + b"\xff\xd9", "damaged"),
    "huge.png": (png(20000, 20000, 8, 0, [b""]), "limit of 128000000 pixels"),
    "long.png": (png(2**31 - 1, 1, 8, 0, [b""]), "65535 on a side"),
    "huge.jpg": (JPEG[: FRAME + 5] + b"\xf0\0\xf0\0" + JPEG[FRAME + 9 :], "limit of 128000000"),
    "scans.jpg": (endless_scans(), "more scans than the limit"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_image_is_named(user, name):
    content, cause = BAD[name]
    message = infer(user, ANY_SIZE, content, name=name, status=1)
    assert name in message and cause in message
    assert "out" not in user.files()


@pytest.mark.parametrize(
    ("shape", "flags", "resized", "kept"),
    [
        ((12, 9), "", (12, 9), (12, 9)),
        ((50, 20), "", (50, 20), (50, 20)),
        ((12, 9), "--image_filter area", (12, 9), (12, 9)),
        ((47, 61), "--image_filter area", (47, 61), (47, 61)),
        ((15, 15), "--image_resize crop", (15, 22), (15, 15)),
        ((8, 33), "--image_resize crop", (23, 33), (8, 33)),
        ((14, 14), "--image_resize crop:16", (16, 23), (14, 14)),
        ((30, 44), "--image_resize none", (30, 44), (30, 44)),
        ((15, None), "", (15, 22), (15, 22)),
        ((None, None), "--image_size 10,20", (10, 20), (10, 20)),
        ((None, None), "--image_resize crop:15", (15, 22), (15, 22)),
    ],
)
def test_resizing_matches_opencv(user, shape, flags, resized, kept):
    how = cv2.INTER_AREA if "area" in flags else cv2.INTER_LINEAR
    top, left = (np.subtract(resized, kept) // 2).tolist()
    whole = cv2.resize(RGB, resized[::-1], interpolation=how)
    actual = tensor(user, identity([1, *shape, 3]), PHOTO, *flags.split())
    # OpenCV holds a pixel's position in float32.
    assert_allclose(actual[0], whole[top : top + kept[0], left : left + kept[1]], atol=2e-3)


GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
PLANES = RGB.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ([None, 3, None, None], "", PLANES[None]),
        ([3, 30, 44], "", PLANES),
        ([30, 44, 3], "--image_channels bgr", RGB[..., ::-1]),
        ([1, 30, 44, 1], "", GREY[None, ..., None]),
        ([None, 30, 44], "", GREY[None]),
        ([1, 30, 44, 4], "", cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA)[None] * [1, 1, 1, 255]),
        ([None] * 4, "--image_layout nchw", PLANES[None]),
        (
            [30, 44, 3],
            "--image_channels bgr --image_mean -1,2,3.5 --image_scale 1/2,3,1e-1",
            (RGB[..., ::-1] - [-1, 2, 3.5]) * [0.5, 3, 0.1],
        ),
    ],
)
def test_channels_follow_the_input(user, shape, flags, expected):
    actual = tensor(user, identity(shape), PHOTO, *flags.split())
    assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "grid", "flags", "expected"),
    [
        ("uint8", None, [], RGB),
        ("int32", None, ["--image_mean", "200"], RGB - 200),
        ("uint8", Quantization(1 / 128, 128), [], RGB),
        ("int8", Quantization(1 / 255, -128), [], RGB - 128),
        ("int8", Quantization(0.9, -128), [], np.minimum(np.floor(RGB / 0.9 + 0.5) - 128, 127)),
        ("int8", Quantization(0.013, 5), TO_UNIT, np.round((RGB / 127.5 - 1) / 0.013) + 5),
        ("int16", Quantization(0.25), [], RGB * 4),
    ],
)
def test_integer_inputs_get_the_right_integers(user, dtype, grid, flags, expected):
    actual = tensor(user, identity([1, 30, 44, 3], dtype, grid), PHOTO, *flags)
    assert actual.dtype == dtype
    assert_array_equal(actual[0], expected)


def test_a_doubtful_mean_gets_a_warning(user):
    assert "pixels of 0 to 1" in infer(user, ANY_SIZE, PHOTO, "--image_mean", "0.485,0.456,0.406")
    model = identity([1, 8, 8, 3], "uint8", Quantization(1 / 128, 128))
    assert "become -128 to 127 and are clipped" in infer(user, model, PHOTO, "--image_mean", "128")


@pytest.mark.parametrize(
    ("shape", "flags", "status", "cause"),
    [
        ([1, 3, 8, 3], "", 1, "give --image_layout"),
        ([None] * 4, "", 1, "give --image_layout"),
        ([1, 784], "", 1, "3 or 4 axes"),
        ([1, 8, 8, 5], "", 1, "1, 3 or 4 channels"),
        ([4, 8, 8, 3], "", 1, "a batch of 1"),
        ([1, 8, 8, 1], "--image_mean 1,2,3", 1, "has 3 numbers, but it has 1 channel"),
        ([1, 8, 8, 1], "--image_channels bgr", 1, "it is grey"),
        ([1, 8, 8, 3], "--image_size 9,9", 1, "cannot take --image_size 9,9"),
        ([1, 8, 8, 3], "--image_resize none", 1, "a.png: its height is 30"),
        ([1, 8, 8, 3], "--image_resize crop:7", 1, "too few pixels"),
        ([1, None, None, 3], "--image_size 60000,60000", 1, "past the limit"),
        ([1, 8, 8, 3], "--image_resize fit", 2, "stretch, crop"),
        ([1, 8, 8, 3], "--image_scale 1/0", 2, "not '1/0'"),
        ([1, 8, 8, 3], "--image_mean 127,5", 2, "one for each channel"),
        ([1, 8, 8, 3], "--image_size 8x8", 2, "HEIGHT,WIDTH"),
    ],
)
def test_preprocessing_that_cannot_work_is_refused(user, shape, flags, status, cause):
    assert cause in infer(user, identity(shape), PHOTO, *flags.split(), status=status)


@pytest.mark.parametrize(
    "command",
    [
        "infer net.tflite --top 1 --input",
        "profile net.tflite -b cpu --runs 1 --no_tune --input",
        "bench net.tflite -b reference --runs 1 --input",
        "compare net.tflite -b reference,cpu --input",
        "eval net.tflite --output_dir out -d",
        "quantize -i net.tflite -o q.circle -d",
    ],
)
def test_each_command_takes_images_and_warns_of_idle_options(user, command):
    save(user, {"net.tflite": classifier(), "a.jpg": JPEG})
    np.save(user.folder / "a.npy", np.float32(noise(1, 8, 8, 3)))
    words = command.split()
    assert "no effect" not in user.onecc(*words, "a.jpg", *TO_UNIT).stderr
    assert "--image_mean has no effect" in user.onecc(*words, "a.npy", *TO_UNIT).stderr
    assert "--image_size 1,1" in user.onecc(*words, "a.jpg", "--image_size=1,1", status=1).stderr


def test_folders_and_lists_of_images_are_samples(user):
    photos = {f"photos/{n}.png": encoded(".png", noise(8, 8, 3, seed=n)) for n in range(8, 14)}
    save(user, {"net.tflite": classifier(), "photos/Thumbs.db": b"?", "photos/._8.png": b"?"})
    save(user, photos)
    user.write("list.txt", "\r\n".join(photos))
    samples = np.stack([decoded(content)[None] - 128 for content in photos.values()]) / 128
    np.save(user.folder / "samples.npy", samples)
    np.save(user.folder / "classes.npy", LiteRT(classifier()).run_each([samples])[0].argmax(-1))
    flags = ["--image_mean", "128", "--image_scale", "1/128"]

    def quantized(*words):
        user.onecc("quantize", "-i", "net.tflite", "-o", "q.circle", "-d", *words)
        return (user.folder / "q.circle").read_bytes()

    expected = quantized("samples.npy")
    assert quantized("photos", "-f", "dir") != expected
    assert quantized("list.txt", "-f", "list", *flags) == expected
    assert quantized("photos", "-f", "dir", *flags) == expected
    assert "'._8.png'" in (user.folder / "q.circle.log").read_text()

    folder = ["-d", "photos", "-f", "dir", *flags]
    assert user.json("eval", "net.tflite", *folder, "--labels", "classes.npy")["score"] == 1
    user.onecc("eval", "q.circle", *folder, "--cast_data", "--output_dir", "a")
    user.onecc("eval", "q.circle", "-d", "samples.npy", "--output_dir", "b")
    for n in range(len(photos)):
        assert_array_equal(*(np.load(user.folder / f"{it}/{n}/output_0.npy") for it in "ab"))

    save(user, {"photos/9.png": PHOTO[:100]})
    assert (
        "photos/9.png" in user.onecc("eval", "q.circle", *folder, "--output_dir=c", status=1).stderr
    )
    words = ["create-quant-dataset", "-i", "rawdata", "-l", "list.txt", "-p", "set.h5"]
    assert "it is an image" in user.onecc(*words, status=1).stderr


def test_a_raw_file_needs_the_exact_size(user):
    values = np.arange(12, dtype=np.float32)
    content = values.tobytes()
    for shape, flags in [([4, 3], []), ([None, 3], []), ([3], ["--each"])]:
        actual = tensor(user, identity(shape), content, *flags, name="a.bin")
        assert_array_equal(actual, values.reshape(4, 3))
    message = infer(user, identity([4, 3]), content + b"\n", name="a.bin", status=1)
    assert "a.bin" in message and "it has 49 bytes, but 48 are needed" in message
    like_jpeg = b"\xff\xd8\xff"
    assert tensor(user, identity([3], "uint8"), like_jpeg, name="a.raw").tobytes() == like_jpeg
    assert "0 or 1" in infer(user, identity([2], "bool"), b"\1\2", name="a.bin", status=1)
    assert ".npy" in infer(user, identity([1], "string"), bytes(16), name="a.bin", status=1)


def test_hdf5_gives_all_inputs_in_either_layout(user):
    graph = Graph([Tensor("float32", [2], name=name) for name in "ab"], [Tensor("float32", [2])])
    graph.add("SUB", graph.inputs, graph.outputs)
    save(user, {"net.tflite": Model([graph]).to_bytes()})
    files = {
        "case.h5": {"0": [5, 7], "1": [1, 2]},
        "one.H5": {"0": [1, 1]},
        "set.h5": {"0/0": [5, 7], "0/1": [1, 2], "1/0": [0, 0], "1/1": [3, 4]},
        "ragged.h5": {"0/0": [5, 7], "0/1": [1, 2], "1/0": [0], "1/1": [3, 4]},
    }
    for name, datasets in files.items():
        with h5py.File(user.folder / name, "w") as file:
            for path, values in datasets.items():
                file[f"value/{path}"] = np.array(values, ">f4")

    def run(*words, status=0):
        result = user.onecc(
            "infer", "net.tflite", "--output_dir=o", "--input", *words, status=status
        )
        return np.load(user.folder / "o/output_0.npy").tolist(), result.stderr

    assert run("case.h5")[0] == [4, 5]
    assert run("b=one.H5", "--input", "one.H5")[0] == [0, 0]
    assert run("set.h5", "--each")[0] == [[4, 5], [-3, -4]]
    first, warning = run("set.h5")
    assert first == [4, 5] and "only the first of the 2 samples" in warning
    assert "1 tensors, but it is given for 2 inputs" in run("one.H5", status=1)[1]
    assert "sample 1 differs" in run("ragged.h5", "--each", status=1)[1]


@pytest.mark.parametrize("name", ["bin/onecc", "lib/libnnfw-dev.so", "lib/libneuralnetworks.so"])
def test_only_the_daemon_links_the_decoders(name):
    needed = subprocess.check_output(["readelf", "--dynamic", BUILD / name], text=True)
    assert "libc.so" in needed
    assert not any(library in needed for library in ("libpng", "libjpeg", "libhdf5"))
