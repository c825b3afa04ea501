"""Tuning that lasts, instruction sets and bfloat16, through the client and the daemon."""

import json
from pathlib import Path

import pytest
from programs import REPOSITORY

MODEL = REPOSITORY / "docs/examples/fashion_cnn.tflite"
QUICK = ["--runs", "1", "--no_tune"]


def settings_of(package):
    lines = (package / "metadata/config.cfg").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines)


def placement(report):
    return [(task["type"], task["backend"]) for task in report["operators"]]


def test_a_package_keeps_the_tuning_and_the_placement(user):
    flags = ["--threads", "2", "--op_backend", "Softmax=reference,FullyConnected=reference"]
    tuned = user.json("profile", MODEL, "--runs", "1", *flags, "--save_package", "tuned")
    assert tuned["first_answer_ms"] > 0 and tuned["memory_bytes"] > 0
    remembered = (user.state / "cache/tuning-1").read_text().strip()
    assert settings_of(user.folder / "tuned")["KERNEL_TUNING"] == remembered

    result = user.onecc("profile", "tuned", *QUICK, "--json")
    again = json.loads(result.stdout)
    assert (again["threads"], placement(again), result.stderr) == (2, placement(tuned), "")
    user.onecc("profile", "tuned", *QUICK, "--save_package", "copy")
    assert settings_of(user.folder / "copy")["KERNEL_TUNING"] == remembered


@pytest.mark.parametrize(
    ("tuning", "cause"),
    [
        ("1 0123456789ab 5:1", "another model of CPU"),
        ("2 later", "version 2"),
        ("tuned", "damaged"),
    ],
)
def test_tuning_that_does_not_apply_is_reported(user, tuning, cause):
    user.onecc("profile", MODEL, *QUICK, "--save_package", "tuned")
    user.write("tuned/metadata/config.cfg", f"KERNEL_TUNING={tuning}\r\n")
    (user.state / "cache/tuning-1").write_text(tuning)
    assert cause in user.onecc("profile", "tuned", *QUICK, "--strict").stderr


def test_the_daemons_environment_can_limit_the_instruction_set(user):
    user.environment["ONED_CPU_ISA"] = "portable"
    assert user.json("profile", MODEL, *QUICK)["operators"][0]["kernel"].endswith("_portable")


def test_bfloat16_is_used_or_refused(user):
    user.environment.pop("ONED_CPU_ISA", None)
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        report = user.json("profile", MODEL, *QUICK, "--bf16_enable")
        assert any(task["kernel"].endswith("bf16") for task in report["operators"])
    else:
        assert "no bfloat16" in user.onecc("profile", MODEL, "--bf16_enable", status=2).stderr
