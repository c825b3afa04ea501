"""Gives an example to the program that its reader would give it to."""

import json
import re
import shutil
from collections import defaultdict

import pytest
from programs import ONED
from team import free_port
from vendors import ECHO, write_program

# What would act on this machine, or reach another.
OUTSIDE = re.compile(
    r"\b(?:sudo|apt|docker|kubectl|systemctl|pip|git|ssh|deploy/\S+)\s|://(?!127\.0\.0\.1:)"
    r"|(?<=[\s=])/\w|(?<![\w.])(?!127\.0\.0\.1:)[\w.]+:\d{2,5}(?![\w.])"
)


def on_loopback(text):
    """With 127.0.0.1 for the reader's server, and a free port for each fixed one."""
    ports = defaultdict(free_port)
    text = re.sub(r"\boned\.example\.com\b|\b0\.0\.0\.0\b|\blocalhost\b", "127.0.0.1", text)
    return re.sub(r"127\.0\.0\.1:(\d+)", lambda match: f"127.0.0.1:{ports[match[1]]}", text)


def confined(text):
    text = on_loopback(text)
    outside = OUTSIDE.search(re.sub(r"#.*", "", text))
    assert not outside, f"mark it with <!-- not run: REASON -->, since it has {outside[0]!r}"
    return text


def run_strictly(user, *words):
    """A warning of an unknown key is all that tells of a stale one."""
    result = user.run(*words)
    assert not re.search("unknown option|no effect|does not reach", result.stderr), result.stderr
    return result.stdout


def run_script(user, example):
    """A daemon stays in the foreground, so it gets a terminal of its own."""
    shell = "zsh" if example.language == "zsh" else "bash"
    parts = re.split(r"(?m)^(oned (?!.*--init).*)", confined("\n".join(example.commands())))
    for index, part in enumerate(parts):
        if index % 2 == 1:
            user.start(shell, "-c", f"exec {part}").expect("listening on")
        else:
            run_strictly(user, shell, "-e", "-o", "pipefail", "-c", part)


def run_steps(user, text):
    user.write("example.cfg", text)
    run_strictly(user, "onecc", "-C", "example.cfg")


def run_daemon(user, text):
    user.run(ONED, "--init", "127.0.0.1")
    user.start_daemon(ONED, "--config", str(user.write("oned.cfg", confined(text))))
    assert "asks for a token" in user.onecc("status", status=1).stderr


def run_driver(user, text):
    sdk = user.root / "npu"
    write_program(sdk / "bin/npu-compile", ECHO)
    manifest = user.write("drivers/npu-compile.driver", text.replace("/opt/npu", str(sdk)))
    user.start_daemon(ONED, "--driver_dir", str(manifest.parent))
    user.onecc("codegen", "-b", "npu", "--", "-o", "net.bin", "net.circle")
    assert (user.folder / "net.bin").read_bytes().startswith(b"compiled\n")


def run_partition(user, text):
    user.onecc("partition", "--input_file", "net.circle", "--part_file", user.write("x.part", text))
    assert list(user.folder.glob("net.*_npu.circle"))


def run_workflows(user, text):
    run_strictly(user, "onecc", "-W", user.write("example.json", text))


def run_quant_config(user, text):
    words = ["-i", "net.circle", "-o", "mixed.circle", "-d", "samples.npy", "--quant_config"]
    run_strictly(user, "onecc", "quantize", *words, user.write("example.json", text))
    assert "i16" in user.onecc("inspect", "mixed.circle", "--text").stdout


def run_joined_package(user, text):
    user.onecc("partition", "--input_file", "net.circle", "--part_file", "npu.part")
    user.onecc("export", "tflite", "-i", "net.00001_cpu.circle", "-o", "head.tflite")
    user.write("joined/metadata/MANIFEST", text)
    for name in json.loads(text)["models"]:
        shutil.copy(user.folder / name, user.folder / "joined")
    user.onecc("infer", "joined", "--input", "x.npy", "--output_dir", "results")


def compare_manifest(user, text):
    written = (user.folder / "packages/net.q8/metadata/MANIFEST").read_text()
    assert json.loads(written) == json.loads(text)


def compare_annotations(user, text):
    shown = json.loads(text)
    flags = [f"--{name}={value}" for name, value in shown["preprocessing"].items()]
    labels = user.write("shown.txt", "\n".join(shown["labels"]))
    user.onecc("pack", "-i", "net.circle", "-o", ".", "--labels", labels, *flags)
    assert json.loads((user.folder / "net/metadata/annotations.json").read_text()) == shown


def outline(value):
    if isinstance(value, dict):
        return {key: outline(member) for key, member in value.items()}
    return [outline(value[0])] if isinstance(value, list) else type(value)


def compare_top_classes(user, text):
    words = ["net.circle", "--each", "--input", "samples.npy", "--labels", "labels.txt"]
    assert outline(user.json("infer", *words, "--top", "1")) == outline(json.loads(text))


def run_scoring_script(user, text):
    script = write_program(user.folder / "score.py", text)
    words = ["net.circle", "-d", "samples.npy", "--labels", "targets.npy", "--script", script]
    assert re.search(r"\d\.\d", user.onecc("eval", *words).stdout)


# The language, and a piece of text that tells what kind of file it is.
FILE_RUNNERS = [
    ("ini", "[onecc]", run_steps),
    ("ini", "[oned]", run_daemon),
    ("ini", "[driver]", run_driver),
    ("ini", "[partition]", run_partition),
    ("json", '"workflows"', run_workflows),
    ("json", '"layers"', run_quant_config),
    ("json", '"model-connect"', run_joined_package),
    ("json", '"major-version"', compare_manifest),
    ("json", '"preprocessing"', compare_annotations),
    ("json", '"top"', compare_top_classes),
    ("python", "sys.argv", run_scoring_script),
]


def run(user, example):
    if example.language in ("sh", "zsh"):
        return run_script(user, example)
    for language, sign, runner in FILE_RUNNERS:
        if language == example.language and sign in example.text:
            return runner(user, example.text)
    pytest.fail("nothing runs this kind of example: see docs/contributing.md#the-manual")
