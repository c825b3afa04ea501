"""Vendors' drivers: on the client, on a daemon, and in a farm."""

import os
import re
import signal
import socket
import sys

import pytest
from programs import ONECC, ONED, SCRIPTED_ONED, has_ended, wait_for
from team import Nats, call, kill
from test_farm import join
from vendors import (
    install_for_daemon,
    install_here,
    own_prefix,
    run_alias,
    write_models,
    write_program,
)

COMPILE = "one-codegen -b npu -- -o net.bin net.in"
CFG = "[onecc]\none-codegen=True\n[one-codegen]\nbackend=npu\ncommand=-o {0}.bin {0}.in\n"


def script(body):
    return f"#!/bin/sh\n{body}\n"


@pytest.fixture(params=["client", "daemon"])
def install(request, user):
    def place(text):
        if request.param == "client":
            return install_here(user, "npu-compile", text=text)
        return user.start_daemon(SCRIPTED_ONED, *install_for_daemon(user, "npu-compile", text=text))

    user.write("net.in", "model\n")
    return place


def test_a_driver_gets_its_words_as_text_and_its_streams_pass_as_in_one(user, install):
    install(script('printf "<%s>" "$@"; printf "slow\\nno end" >&2; cp "$3" "$2"'))
    odd = ["--x=$(touch a); `touch b` | *", "-\n'", "--", "net.in"]
    result = run_alias(user, COMPILE, *odd)
    assert result.stdout == "".join(f"<{word}>" for word in ["-o", "net.bin", "net.in", *odd])
    assert result.stderr == "npu-compile: slow\nnpu-compile: no end\n"
    assert user.files() == {"net.in", "net.bin"}
    assert (user.folder / "net.bin").read_text() == "model\n"


@pytest.mark.parametrize("body, status", [("exit 2", 2), ("exit 42", 42), ("kill -ABRT $$", 134)])
def test_a_drivers_exit_status_is_oneccs(user, install, body, status):
    install(script(f"echo why >&2; {body}"))
    stderr = run_alias(user, COMPILE, status=status).stderr
    assert re.fullmatch(r"npu-compile: why\none-codegen: error: .*npu-compile .*\n", stderr)


def test_a_helper_that_a_driver_leaves_behind_holds_nothing_up(user, install):
    install(script('touch "$2"; while [ -e "$3" ]; do sleep 0.1; done >&2 &'))
    run_alias(user, COMPILE)
    assert (user.folder / "net.bin").exists()
    (user.folder / "net.in").unlink()


def test_an_interrupt_ends_the_driver(user, install):
    install(script('echo "pid $$" >&2; exec sleep 1000'))
    client = user.start(ONECC, "codegen", *COMPILE.split()[1:])
    pid = int(client.expect(r"pid (\d+)\n")[1])
    client.process.send_signal(signal.SIGTERM)
    assert client.wait() == -signal.SIGTERM
    wait_for(lambda: has_ended(pid))


def test_drivers_are_found_in_ones_order_and_a_missing_one_lists_the_places(user):
    user.environment["PATH"] += f":{user.root}/tools"
    places = [own_prefix(user) / "bin", own_prefix(user) / "backends/a/b", user.root / "tools"]
    programs = [write_program(it / "npu-compile", script(f"echo {it}")) for it in places]
    for program in programs:
        assert run_alias(user, COMPILE).stdout == f"{program.parent}\n"
        program.chmod(0o644)
    user.write("x.cfg", CFG.format("a") + "[one-build]\none-infer=1\n[one-infer]\ndriver=gone\n")
    stderr = user.onecc("-C", "x.cfg", status=255).stderr
    assert "x.cfg:3: there is no driver npu-compile" in stderr
    assert "x.cfg:8: there is no driver gone" in stderr
    for place in ("on the daemon", places[0], "below /usr/share/one/backends", places[2]):
        assert str(place) in stderr


def test_a_name_is_a_driver_if_there_is_one_and_else_a_backend(user):
    write_models(user)
    infer = "onecc infer net.tflite -b acl_neon --input x.npy --output_dir out"
    run_alias(user, infer)
    assert "out/output_0.npy" in user.files()
    stderr = run_alias(user, infer.replace("acl_neon", "nup"), status=255).stderr
    assert "no backend 'nup'; choose auto, cpu" in stderr and "no driver nup-infer" in stderr
    install_here(user, "acl_neon-infer")
    assert run_alias(user, infer).stdout.startswith("acl_neon-infer <net.tflite> <--input>")


def test_post_process_runs_here_after_a_success_and_cannot_be_queued(user):
    install_here(user, "good")
    install_here(user, "bad", text=script("exit 7"))
    user.environment["PATH"] += ":" + os.path.dirname(sys.executable)
    user.write("after.py", "import os, sys\nprint(sys.argv[1:], os.getenv('TAG'))\nsys.exit(5)\n")
    flags = ["--post-process", "after.py a  b"]
    assert (
        run_alias(user, "one-infer -d good", *flags, status=5).stdout == "good\n['a', 'b'] None\n"
    )
    assert run_alias(user, "one-infer -d bad", *flags, status=7).stdout == ""
    keys = "[one-infer]\ndriver=good\npost_process=after.py\n"
    user.write("x.cfg", "[Environment]\nTAG=t\n[onecc]\none-infer=1\n" + keys)
    assert user.onecc("-C", "x.cfg", status=5).stdout == "good\n[] t\n"
    assert "good would run on this machine" in user.onecc("submit", "x.cfg", status=2).stderr


def test_a_target_names_its_backend_and_a_schema_turns_keys_into_words(user):
    install_here(user, "npu-compile", "npu-cc")
    user.write("../config/oned/target/npu/board.ini", "\ufeffTARGET=board\r\nBACKEND = npu\r\n")
    assert (
        run_alias(user, "one-codegen -T board -x").stdout == "npu-compile <--target> <board> <-x>\n"
    )
    assert "other.ini is in none of" in run_alias(user, "one-codegen -T other -x", status=2).stderr
    calls = [
        '"npu-cc", action=DriverName',
        '"--chip", action=TargetOption',
        "'-q', '--quota',  # a comment (of two lines)\n action=NormalOption, dtype=int",
        '"--fast", action=NormalOption, dtype=bool',
        '"--slow", action=NormalOption, dtype=bool',
        '"--unset", action=NormalOption',
        '"input", action=NormalOption',
    ]
    schema = "../config/oned/backends/command/npu/codegen.py"
    user.write(schema, "".join(f"parser.add_argument({it})\n" for it in calls))
    keys = "input=my net.circle\nslow=False\nfast=True\nquota=3\nstray=1\n"
    user.write("x.cfg", "[backend]\ntarget=board\n[onecc]\none-codegen=1\n[one-codegen]\n" + keys)
    result = user.onecc("-C", "x.cfg")
    assert result.stdout == "npu-cc <--chip> <board> <--quota> <3> <--fast> <my net.circle>\n"
    assert "x.cfg:10: 'stray' in [one-codegen] does not reach npu-cc" in result.stderr
    user.write(schema, "\nparser.add_argument(NAME, action=DriverName)\n")
    assert "codegen.py:2: 'NAME' would need Python" in user.onecc("-C", "x.cfg", status=255).stderr


def test_a_daemons_driver_gets_the_declared_files_wherever_they_lie(user):
    keys = "inputs = -d, --data\noutputs = --map\noutput_folders = --dump\nvalues = -j\n"
    body = 'cat "${1#*=}/a/b" "${2#-d}" "$7" > "$8"; echo m > "${5#*=}"; echo d > "${6#*=}/x"'
    body += "; : > junk"
    flags = install_for_daemon(
        user, "npu-compile", keys + "positional = input output", script(body)
    )
    user.start_daemon(SCRIPTED_ONED, *flags)
    install_here(user, "npu-compile", text=script("exit 9"))
    for name in ("data/a/b", "../net.in", "net.in"):
        user.write(name, f"{name}\n")
    line = f"one-codegen -b npu --data=data/ -d../net.in -j 4 --map={user.root}/m --dump=new/dump"
    stderr = run_alias(user, line + " ./net.in ../net.bin").stderr
    assert (user.root / "net.bin").read_text() == "data/a/b\n../net.in\nnet.in\n"
    assert [(user.root / it).read_text() for it in ("m", "work/new/dump/x")] == ["m\n", "d\n"]
    assert "also written junk;" in stderr and "junk" not in user.files()
    assert user.json("status")["drivers"][0]["version"] == "2.4"
    assert "missing.in" in run_alias(user, line + " missing.in x", status=1).stderr


def test_a_driver_that_fails_or_writes_nothing_leaves_the_old_output(user):
    text = script('[ "$4" = --skip ] || { echo half > "$2"; echo changed >> "$3"; exit 1; }')
    user.start_daemon(SCRIPTED_ONED, *install_for_daemon(user, "npu-compile", text=text))
    old = [user.write(name, "old") for name in ("net.in", "net.bin")]
    run_alias(user, COMPILE, status=1)
    assert "without writing net.bin" in run_alias(user, COMPILE, "--skip", status=1).stderr
    assert [path.read_text() for path in old] == ["old", "old"]


@pytest.mark.parametrize("is_granted", [False, True])
def test_a_daemons_driver_reaches_only_what_its_manifest_declares(user, is_granted):
    sdk, device, private = (user.write(f"../{it}", "text") for it in ("sdk/lib", "npu0", "private"))
    keys = f"sdk_paths = {sdk.parent}\ndevices = {device}\nnetwork = True\n"
    keys += "client_environment = WANTED\n[environment]\nFIXED = 1\n"
    with socket.create_server(("127.0.0.1", 0)) as licence_server:
        tries = {
            "sdk": f"cat {sdk}",
            "device": f"echo x >> {device}",
            "network": f"echo > /dev/tcp/127.0.0.1/{licence_server.getsockname()[1]}",
            "wanted": 'test "$WANTED"',
            "fixed": 'test "$FIXED"',
            "private": f"cat {private}",
            "secret": 'test "$SECRET"',
            "socket": "echo >&3",
        }
        lines = (f"({it}) >/dev/null 2>&1 && echo {name}\n" for name, it in tries.items())
        text = "#!/bin/bash\n" + "".join(lines) + "exit 0"
        user.environment.update(SECRET="1")
        flags = install_for_daemon(user, "npu-infer", keys if is_granted else "", text)
        user.start_daemon(SCRIPTED_ONED, *flags)
        if not user.json("status")["sandbox"].startswith("landlock"):
            pytest.skip("needs Landlock")
        cfg = "[Environment]\nWANTED=1\nSECRET=2\n[onecc]\none-infer=1\n[one-infer]\nbackend=npu\n"
        result = user.onecc("-C", user.write("x.cfg", cfg))
    assert result.stdout.split() == (list(tries)[:5] if is_granted else [])
    assert "SECRET in [Environment] does not reach npu-infer" in result.stderr


def test_no_request_chooses_a_program_or_a_path_of_the_daemon(user):
    user.start_daemon(SCRIPTED_ONED, *install_for_daemon(user, "npu-compile"))

    def run(name, words):
        step = {"command": "driver", "options": {"name": name, "words": words}}
        return call(user.environment["ONED_ADDRESS"], "", "Jobs.Run", step=step)[-1].outcome

    with pytest.raises(Exception, match="has no driver '/bin/true'"):
        run(b"/bin/true", b"")
    for words in (b"-o\0../x\0", b"-o\0" + bytes(user.root / "x") + b"\0"):
        assert b"not a path inside the job's folder" in run(b"npu-compile", words).message
    assert b"lacks the input a" in run(b"npu-compile", b"a\0").message


def test_a_manifests_faults_keep_the_daemon_from_starting(user):
    keys = "outputs = o\nseats = 0\nnetwrok = 1\nsdk_paths = /no/sdk\npositional = file\n[x]\n"
    flags = install_for_daemon(user, "a", keys)
    user.write("../drivers/b.c.driver", "[driver]\nformat = 2\nprogram = gone\n")
    stderr = user.run(ONED, *flags, status=255).stderr
    for fault in (
        "a.driver:5: 'o' is no flag",
        "a.driver:6: seats must",
        "a.driver:7: unknown option 'netwrok' in [driver]; did you mean 'network'?",
        "a.driver:8: /no/sdk does not exist",
        "a.driver:9: positional lists",
        "a.driver:10: a manifest has only",
        "b.c.driver: a driver's name",
        "b.c.driver:1: [driver] needs version",
        "b.c.driver:2: this oned reads format 1",
        "b.c.driver:3: cannot run",
    ):
        assert fault in stderr


def test_the_cache_answers_for_a_driver_until_its_program_changes(user):
    def text(word):
        return script(f'echo {word} $$ > "$2"')

    flags = install_for_daemon(user, "npu-compile", "outputs = -o\ncache = True\n", text("old"))
    install_for_daemon(user, "other-compile", text=text("other"))
    user.start_daemon(SCRIPTED_ONED, *flags)
    user.write("net.in", "")

    def result(line=COMPILE):
        run_alias(user, line)
        return (user.folder / "net.bin").read_text()

    assert result() == result()
    write_program(user.root / "drivers/npu-compile", text("new"))
    assert result().startswith("new")
    assert result(COMPILE.replace("npu", "other")) != result(COMPILE.replace("npu", "other"))


def test_a_drivers_memory_counts_towards_its_jobs_limit(user):
    text = script("head -c 200M /dev/zero | tr '\\0' x | { sort; sleep 1000; } | sleep 1000")
    flags = install_for_daemon(user, "npu-infer", "", text)
    user.start_daemon(SCRIPTED_ONED, *flags, "--job_megabytes", "100")
    assert "--job_megabytes is 100" in run_alias(user, "one-infer -b npu", status=1).stderr


def test_a_job_goes_to_the_worker_that_has_its_driver(user):
    urls = Nats(user).urls
    plain = join(user, urls, "plain")
    join(user, urls, "vendor", *install_for_daemon(user, "npu-compile"))
    wait_for(lambda: len(plain.json("workers")["workers"]) == 2)
    user.write("net.in", "model\n")
    assert run_alias(plain, COMPILE).stdout == "npu-compile <-o> <net.bin> <net.in>\n"
    assert (user.folder / "net.bin").read_text() == "compiled\nmodel\n"

    user.write("a.txt", "copy output_path\nend a\n")
    steps = (
        "[one-build]\none-import-tflite=1\n[one-import-tflite]\ninput_path=a.txt\noutput_path=a.in"
    )
    job = plain.onecc("submit", user.write("a.cfg", CFG.format("a") + steps)).stdout.strip()
    assert plain.json("wait", job)["jobs"][0]["worker"] == "vendor"
    assert (user.folder / "a.bin").read_text() == "compiled\ncopy output_path\nend a\n"


def test_a_farm_shares_a_licences_seats_and_takes_a_dead_daemons_back(user):
    gate = user.write("../gates/open", "")
    text = script(f'echo started >&2; until [ -e "{gate.parent}/$1" ]; do sleep 0.05; done')
    keys = f"positional = value\nseats = 1\nlicence = npu\nsdk_paths = {gate.parent}\n"
    flags = install_for_daemon(user, "npu-compile", keys, text)
    install_for_daemon(user, "npu-profile", keys, text)
    urls = Nats(user).urls
    first, second = (join(user, urls, name, *flags) for name in ("first", "second"))

    def hold_and_wait(gate_name):
        holder = first.start(ONECC, "codegen", "-b", "npu", gate_name)
        holder.expect("started")
        waiter = second.start(ONECC, "profile", "-b", "npu", "open")
        waiter.expect("waiting for a seat of the licence npu")
        return waiter

    waiter = hold_and_wait("later")
    with pytest.raises(Exception, match="timed out"):  # Longer than the lease.
        waiter.process.wait(4)
    user.write("../gates/later", "")
    assert waiter.wait() == 0
    waiter = hold_and_wait("never")
    kill(first.daemon)
    assert waiter.wait() == 0


ALL_STEPS = """
[onecc]
one-import-tflite = True
one-optimize = True
one-quantize = True
one-pack = True
one-codegen = True
one-profile = True
one-partition = True
one-infer = True
[one-import-tflite]
input_path = net.tflite
output_path = a.circle
[one-optimize]
input_path = a.circle
output_path = b.circle
auto = True
[one-quantize]
input_path = b.circle
output_path = c.circle
input_data = calib.h5
input_type = float32
[one-pack]
input_path = c.circle
output_path = packages
[one-codegen]
backend = npu
command = -o c.bin c.circle
[one-profile]
backend = npu
command = -o c.profile c.bin
[one-partition]
input_file = c.circle
part_file = npu.part
[one-infer]
model = c.conn.json
input = x.npy
output_dir = results
"""


def test_one_cfg_gives_the_same_artifacts_here_over_tcp_and_queued(user):
    write_models(user)
    table = "[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opcode\n[OPCODE]\nCONV_2D=npu\n"
    user.write("npu.part", table)
    user.write("all.cfg", ALL_STEPS)
    sources = user.files()

    def take_artifacts():
        paths = (user.folder / name for name in user.files() - sources)
        files = {path: path.read_bytes() for path in paths if path.is_file()}
        for path in files:
            path.unlink()
        return {path.name: content for path, content in files.items() if path.suffix != ".log"}

    install_here(user, "npu-compile", "npu-profile")
    user.onecc("-C", "all.cfg")
    local = take_artifacts()
    assert {"MANIFEST", "c.profile", "c.00002_npu.circle", "output_0.npy"} <= set(local)

    install_here(user, "npu-compile", "npu-profile", text=script("exit 1"))
    flags = [*install_for_daemon(user, "npu-compile"), "--state_dir", f"{user.root}/remote"]
    install_for_daemon(user, "npu-profile")
    user.start_daemon(ONED, *flags, "--listen", "127.0.0.1:0")
    user.onecc("-C", "all.cfg")
    assert take_artifacts() == local
    user.onecc("wait", user.onecc("submit", "all.cfg", "--no_cache").stdout.strip())
    assert take_artifacts() == local
