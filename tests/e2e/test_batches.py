"""What CI uses: the step cache, batches, matrices, JUnit and baselines."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from programs import ONED
from serving import heavy
from team import hang, has_passed_on, jobs_of, submit, write_job

PIPELINE = """[onecc]
one-import-tflite=True
one-optimize=True
one-quantize=True
[one-import-tflite]
input_path=model.tflite
output_path=model.circle
[one-optimize]
input_path=model.circle
output_path=opt.circle
[one-quantize]
input_path=opt.circle
output_path=q.circle
input_data=samples
input_data_format=directory
granularity=layer
"""


@pytest.fixture
def pipeline(user):
    user.start_daemon(ONED)
    (user.folder / "model.tflite").write_bytes(heavy(1))
    (user.folder / "samples").mkdir()
    for seed in range(3):
        sample = np.random.default_rng(seed).random((1, 1024), np.float32)
        sample.tofile(user.folder / f"samples/{seed}.bin")
    return user.write("p.cfg", PIPELINE)


def explained(user, *flags):
    log = user.onecc("-C", "p.cfg", "--explain_cache", *flags).stderr
    return dict(re.findall(r"cache: (\w+)\S* (.*)", log))


def test_only_the_step_whose_option_has_changed_runs_again(user, pipeline):
    assert set(explained(user).values()) == {"runs, since it has not run on this input before"}
    first = (user.folder / "q.circle").read_bytes()
    assert set(explained(user).values()) == {"is a hit"}
    assert set(explained(user, "--no_cache").values()) == {"runs, since the cache is off"}
    assert (user.folder / "q.circle").read_bytes() == first
    pipeline.write_text(PIPELINE.replace("layer", "channel"))
    assert explained(user) == {
        "import": "is a hit",
        "optimize": "is a hit",
        "quantize": "runs, since --granularity was layer and is channel",
    }
    np.zeros(1024, np.float32).tofile(user.folder / "samples/0.bin")
    assert explained(user)["quantize"] == "runs, since the content of --input_data has changed"


def test_a_queued_job_makes_the_same_bytes_and_is_then_cached(user, pipeline):
    user.onecc("-C", "p.cfg", "--no_cache")
    made = user.folder / "q.circle"
    expected = made.read_bytes()
    for is_cached in False, True:
        made.unlink()
        job = user.onecc("submit", "p.cfg").stdout.strip()
        assert user.json("wait", job)["jobs"][0]["cached"] == is_cached
        assert made.read_bytes() == expected


def test_a_matrix_has_a_folder_for_each_variant(user, pipeline):
    axes = ["one-quantize.granularity=layer,channel", "one-quantize.quantized_dtype=uint8,int8"]
    user.onecc("submit", "p.cfg", "--batch", "m", "--matrix", axes[0])
    user.onecc("wait", "--batch", "m")
    made = list(user.folder.glob("variants/*/q.circle"))
    assert len({path.read_bytes() for path in made}) == 2 and "q.circle" not in user.files()
    both = user.json("submit", "p.cfg", "--matrix", axes[0], "--matrix", axes[1])["jobs"]
    assert len({job["name"] for job in both}) == 4
    for wrong, text in [
        ("one-quantize.grain=a", "grain"),
        ("one-quantize.granularity=layer,fine", "fine"),
        ("one-pack.x=1", "one-pack"),
        ("granularity", "SECTION.KEY"),
    ]:
        assert text in user.onecc("submit", "p.cfg", "--matrix", wrong, status=2).stderr


def test_a_batch_is_resubmitted_without_duplicates_and_rerun_for_its_failures(user, scripted):
    cfgs = [write_job(user, "good"), write_job(user, "bad", "fail 1")]
    words = ["submit", *cfgs, "--batch", "nightly"]
    good, bad = user.onecc(*words).stdout.split()
    assert "1 of 2 jobs have failed" in user.onecc("wait", "--batch", "nightly", status=1).stderr
    assert has_passed_on(user, "good")
    assert user.onecc(*words).stdout.split() == [good, bad]
    same, again = user.onecc(*words, "--rerun_failed").stdout.split()
    assert same == good and again != bad
    write_job(user, "bad")
    assert user.onecc(*words).stdout.split()[0] == good
    user.onecc("wait", "--batch", "nightly")
    assert len(jobs_of(user, "--batch", "nightly")) == 2 and len(jobs_of(user)) == 4


def test_a_batch_is_cancelled_as_one(user, scripted):
    for name in "abc":
        submit(user, name, hang(user), "--batch", "b")
    assert [job["state"] for job in user.json("cancel", "--batch", "b")["jobs"]] == 3 * [
        "cancelled"
    ]


def test_names_and_logs_stay_text_in_junit(user, scripted):
    name, line = "<a&'b\">", "]]></system-out><x/>"
    submit(user, name, f"warn {line}\x01\nfail 1", "--batch", "<b>")
    submit(user, "fine", "", "--batch", "<b>")
    user.onecc("wait", "--batch", "<b>", "--junit", "junit.xml", status=1)
    suite = ElementTree.parse(user.folder / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("name", "tests", "failures")] == ["<b>", "2", "1"]
    case = suite[0]
    assert case.get("name") == f"{name}.cfg" and line in case.findtext("system-out")
    assert "is at fault" in case.findtext("failure") and suite[1].find("failure") is None


def test_a_size_above_the_baseline_fails(user, scripted):
    gate = ["--baseline", "base.json"]
    job = submit(user, "a")
    assert "--update_baseline writes it" in user.onecc("wait", job, *gate, status=1).stderr
    user.onecc("wait", job, *gate, "--update_baseline")
    user.onecc("wait", job, *gate)
    larger = submit(user, "a", "detail more bytes")
    assert "its size has grown" in user.onecc("wait", larger, *gate, status=3).stderr
    user.onecc("wait", larger, *gate, "--max_growth", "2")
    user.write("base.json", "{")
    assert "is no baseline" in user.onecc("wait", job, *gate, status=1).stderr


def test_scores_and_latencies_are_gated_and_latencies_only_on_like_devices(user, pipeline):
    user.write("labels.txt", "0\n1\n2\n")
    user.write(
        "m.cfg",
        "[onecc]\none-eval=True\none-profile=True\n"
        "[one-eval]\nmodel=model.tflite\ninput_data=samples\ninput_data_format=directory\n"
        "labels=labels.txt\n[one-profile]\nmodel=model.tflite\n",
    )
    job = user.onecc("submit", "m.cfg").stdout.strip()
    gate = ["wait", job, "--baseline", "base.json"]
    user.onecc(*gate, "--update_baseline")
    user.onecc(*gate)
    stored = json.loads((user.folder / "base.json").read_text())
    figures = stored["jobs"]["m.cfg"]
    [(device, latency)] = figures["latency"].items()

    def against(status, **changed):
        user.write("base.json", json.dumps({**stored, "jobs": {"m.cfg": figures | changed}}))
        return user.onecc(*gate, status=status).stderr

    assert "its score has fallen" in against(3, score=figures["score"] + 0.1)
    quick = {"median_ms": 1e-9, "min_ms": 1e-9}
    if latency["median_ms"] > 3 * latency["spread_ms"]:
        assert "its latency has risen" in against(3, latency={device: quick})
    assert "risen" not in against(0, latency={device: quick | {"spread_ms": 1e6}})
    assert "is not compared" in against(0, latency={"another device": quick})
