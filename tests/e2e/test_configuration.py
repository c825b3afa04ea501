"""oned --config."""

import re
import subprocess

import pytest
from programs import REPOSITORY, SCRIPTED_ONED

SHIPPED = REPOSITORY / "deploy/oned.cfg"


def faults(user, text, status=255):
    user.write("oned.cfg", text)
    words = [SCRIPTED_ONED, "-C", "oned.cfg"]
    result = subprocess.run(
        words, cwd=user.folder, env=user.environment, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == status, result.stderr
    return result.stderr.removeprefix("oned: error: ").replace(f"{user.folder}/", "").splitlines()


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n\n", " \r")])
def test_the_file_gives_what_the_command_line_lacks(user, start, end):
    lines = [
        "[oned]",
        f"root = {user.root}",
        "state-dir = %(root)s/elsewhere  # a comment",
        "",
        "listen =",
        "  unix:%(root)s/a b",
        "  127.0.0.1:0",
        "max_jobs: 3",
        "require_tokens = yes",
        "no_sandbox = False",
        "verbose = True",
        "http =",
    ]
    file = user.write("oned.cfg", start + end.join(lines))
    daemon = user.start_daemon(SCRIPTED_ONED, "--config", file)
    assert user.environment["ONED_ADDRESS"] == f"unix:{user.root}/a b"
    status = user.json("status")
    assert status["max_jobs"] == 3 and status["sandbox"] != "none"
    assert (user.root / "elsewhere/oned.format").exists()
    daemon.expect("a client connected")
    tcp = daemon.expect(r"listening on (127.+)\n")[1]
    assert "asks for a token" in user.onecc("--server", tcp, "status", status=1).stderr
    user.onecc("shutdown")

    daemon = user.start_daemon(SCRIPTED_ONED, "--max_jobs=5", "-C", file, "--listen=unix:s")
    assert user.json("status")["max_jobs"] == 5
    assert re.findall("listening on (.+)", daemon.stderr) == [f"unix:{user.root}/s"]


def test_all_faults_come_with_their_lines(user):
    text = """[oned]
        require_token = True
        no_sandbox = maybe
        max_jobs = 0
        listen = 0.0.0.0:7700
        http = nowhere
        init = localhost
        user_jobs = 1
        user-jobs = 2
        job_seconds = 1
            job_megabytes = 2
        Label = a
        worker_name = 100%
        label = two words
        nonsense
        [Oned]"""
    expected = [
        "unknown option 'require_token'; did you mean 'require_tokens'?",
        "no_sandbox must be True or False, not 'maybe'",
        "--max_jobs must lie between 1 and 1024, not 0",
        "refusing to listen on 0.0.0.0:7700",
        "'nowhere' is not an address",
        "--init is for the command line only",
        None,
        "key 'user-jobs' repeats that of line 8",
        "the value of job_seconds runs on into the next line",
        None,
        "unknown option 'Label'; did you mean 'label'?",
        "'%' must start with %(KEY)s",
        "a label has letters",
        "'nonsense' is neither",
        "the only section is [oned], not [Oned]",
    ]
    starts = [f"oned.cfg:{line}: {words}" for line, words in enumerate(expected, 2) if words]
    found = faults(user, text)
    assert [fault[: len(start)] for fault, start in zip(found, starts, strict=True)] == starts
    assert not user.state.exists()


def test_a_file_that_is_no_configuration_is_refused(user):
    assert faults(user, "") == ["oned.cfg: there is no [oned] section"]
    assert "the limit is 1048576" in faults(user, "[oned]" + "\n" * 2**20)[0]
    assert "saved as UTF-8" in faults(user, "[oned]".encode("utf-16-le").decode())[0]
    daemon = user.start(SCRIPTED_ONED, "-C", "absent.cfg")
    assert daemon.wait() == 255 and "absent.cfg" in daemon.stderr


def test_the_shipped_file_and_its_examples_are_valid(user):
    user.start_daemon(SCRIPTED_ONED, "-C", SHIPPED, "--state_dir", user.state)
    assert user.json("status")["role"] == "admin"
    # With one fault added, so that it is only read.
    examples = re.sub(r"(?m)^#(?=\w|  )", "", SHIPPED.read_text())
    assert "\nlisten = tls:" in examples
    last = len(examples.splitlines()) + 1
    assert faults(user, examples + "zzz = 1") == [f"oned.cfg:{last}: unknown option 'zzz'"]
