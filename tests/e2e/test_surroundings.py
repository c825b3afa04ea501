"""Full disks, links, odd names, broken pipes, umasks, rivals and clocks."""

import os
import re
import stat
import subprocess

import pytest
from programs import ONECC, ONED, SCRIPTED_ONED
from serving import heavy, quantized
from team import await_log, hang, has_passed_on, release, submit

IMPORT = ["import", "-i", "model", "-o"]
SCRIPT = "copy output_path\nend\n"
# Adds a number of seconds, which a file holds, to the wall clock.
MOVED_CLOCK = """#define _GNU_SOURCE
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec* now) {
  const int result = syscall(SYS_clock_gettime, clock, now);
  char text[32] = "0";
  long seconds = 0;
  if (clock == CLOCK_REALTIME && readlink(OFFSET, text, sizeof text - 1) > 0)
    sscanf(text, "%ld", &seconds);
  now->tv_sec += seconds;
  return result;
}
"""


def on_a_small_disk(user, commands):
    """Runs a shell script for which the folder `disk` has room for 2 MiB. Returns all it prints."""
    (user.folder / "disk").mkdir()
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=2m none disk"
    if subprocess.run([*unshare, mount], cwd=user.folder, capture_output=True).returncode != 0:
        pytest.skip("needs to mount in a namespace of its own")
    script = f'{mount}; exec 2>&1; PATH="{ONECC.parent}:$PATH"\n{commands}'
    return user.run(*unshare, script).stdout


def test_a_full_or_read_only_disk_is_named_and_keeps_the_earlier_output(user, scripted):
    user.write("model", SCRIPT + "x" * (3 << 20))
    attempt = "onecc import -i model -o disk/out; echo status $? $(ls -A disk) $(cat disk/out)\n"
    commands = f"echo earlier > disk/out\n{attempt}mount -o remount,ro disk\n{attempt}"
    full, first, read_only, second = on_a_small_disk(user, commands).splitlines()
    assert full.endswith(f"cannot write {user.folder}/disk/out: No space left on device")
    assert read_only.endswith(f"cannot write {user.folder}/disk/out: Read-only file system")
    assert (first, second) == ("status 75 out out.log earlier", "status 255 out out.log earlier")


def test_a_disk_without_room_for_a_folder_counts_as_full(user, scripted):
    user.write("model", "copy output_path/net/file")
    commands = "mount -o remount,nr_inodes=1 disk; onecc pack -i model -o disk/new/out; echo $?"
    assert re.search(r"No space left on device.*\n75\n", on_a_small_disk(user, commands))


def imports_with_the_state_on_a_small_disk(user, megabytes):
    """A model of that size, and then a tiny one."""
    (user.folder / "large").write_bytes(heavy(megabytes))
    (user.folder / "tiny").write_bytes(quantized())
    commands = """export ONED_STATE_DIR="$PWD/disk/state"
        onecc import -i large -o lost; echo status $?
        onecc import -i tiny -o out; echo status $?
        onecc shutdown 2> /dev/null"""
    printed = on_a_small_disk(user, commands)
    assert "lost" not in user.files() and "out" in user.files()
    return printed


def test_a_daemon_without_room_for_an_upload_says_so_and_goes_on(user):
    printed = imports_with_the_state_on_a_small_disk(user, 2)
    assert printed.endswith("No space left on device\nstatus 75\nstatus 0\n")


def test_a_daemon_without_room_for_a_result_does_not_blame_the_model(user):
    printed = imports_with_the_state_on_a_small_disk(user, 1)
    assert printed.endswith("No space left on device\nstatus 75\nstatus 0\n")


def test_a_limit_on_file_sizes_leaves_no_partial_file(user, scripted):
    user.write("model", SCRIPT + "x" * 100_000)
    line = 'ulimit -f 8; exec "$0" import -i model -o out'
    assert "out: File too large" in user.run("sh", "-c", line, ONECC, status=1).stderr
    assert user.files() == {"model", "out.log"}


def test_no_file_gets_the_text_of_a_closed_stream(user, scripted):
    user.write("model", f"warn careful\n{SCRIPT}")
    user.run("sh", "-c", '"$0" import -i model -o out 2>&-', ONECC)
    assert (user.folder / "out.log").read_text().count("careful") == 1


def test_neither_the_log_nor_an_output_overwrites_another_file_of_the_step(user, scripted):
    model = user.write("net.log", SCRIPT)
    quantize = ["quantize", "-i", "net.log", "-o"]
    for words, text in [
        (["net"], "the log and --input_path"),
        (["out", "--report", "./out"], "--output_path and --report"),
        (["out", "--report", "out.log"], "the log and --report"),
    ]:
        assert f"{text} are both" in user.onecc(*quantize, *words, status=2).stderr
    assert user.files() == {"net.log"} and model.read_text() == SCRIPT


def test_a_pipe_in_place_of_the_log_is_not_waited_for(user, scripted):
    user.write("model", SCRIPT)
    os.mkfifo(user.folder / "out.log")
    assert "out.log: it is a pipe" in user.onecc(*IMPORT, "out", status=255).stderr


def test_a_deleted_current_folder_matters_only_to_relative_paths(user, scripted):
    model = user.write("model", SCRIPT)
    line = 'mkdir gone; cd gone; rmdir ../gone; exec "$0" import -i "$1" -o "$2"'
    refusal = user.run("sh", "-c", line, ONECC, model, "out", status=1).stderr
    assert "cannot find the current folder, where out starts" in refusal
    user.run("sh", "-c", line, ONECC, model, user.folder / "out")
    assert (user.folder / "out").read_text() == SCRIPT


def test_an_output_keeps_the_mode_of_the_file_that_it_replaces(user, scripted):
    user.write("model", SCRIPT)
    user.write("out", "private").chmod(0o600)
    user.onecc(*IMPORT, "out")
    assert stat.S_IMODE((user.folder / "out").stat().st_mode) == 0o600


def test_an_output_may_replace_its_input_also_through_a_link(user, scripted):
    user.write("model", SCRIPT)
    (user.folder / "link").symlink_to("model")
    for source, target in (("model", "model"), ("link", "model"), ("model", "link")):
        user.onecc("import", "--no_cache", "-i", source, "-o", target)
        assert (user.folder / "model").read_text() == SCRIPT
    assert (user.folder / "link").is_symlink()


def test_a_loop_of_links_is_named(user, scripted):
    user.write("model", SCRIPT)
    (user.folder / "loop").symlink_to("loop")
    cause = f"{user.folder}/loop: Too many levels of symbolic links"
    assert cause in user.onecc("import", "-i", "loop", "-o", "out", status=1).stderr
    assert cause in user.onecc(*IMPORT, "loop", status=255).stderr


@pytest.mark.parametrize("name", ["two\nlines", " a b ", "*?[x]\\", "%s%n"])
def test_a_name_may_hold_any_character(user, scripted, name):
    user.write(f"{name}/{name}", SCRIPT)
    user.onecc("import", "-i", f"{name}/{name}", "-o", f"{name}/{name}.out")
    assert (user.folder / name / f"{name}.out").read_text() == SCRIPT


def test_a_reader_that_has_gone_is_no_failure_but_a_full_device_is(user, scripted):
    user.write("model", "flood_log 100000\nflood_output 100000\ncopy output_path")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as gone:
        settings = {"cwd": user.folder, "env": user.environment, "stdout": gone, "stderr": gone}
        assert subprocess.run([ONECC, *IMPORT, "out"], **settings).returncode == 0
    assert "out" in user.files()
    message = user.run("sh", "-c", '"$0" inspect model > /dev/full', ONECC, status=75).stderr
    assert "cannot write to standard output: No space left on device" in message


@pytest.mark.parametrize("flags", ["--help", "--init 127.0.0.1"])
def test_the_daemon_says_so_if_what_it_prints_is_lost(user, flags):
    message = user.run("sh", "-c", f'"$0" {flags} > /dev/full', ONED, status=75).stderr
    assert "cannot write to standard output" in message


@pytest.mark.parametrize("mask", [0o077, 0o002])
def test_new_files_follow_the_clients_umask(user, scripted, mask):
    user.write("model", "copy output_path/net/file")
    user.run("sh", "-c", f'umask {mask:o}; "$0" pack -i model -o out', ONECC)
    modes = [stat.S_IMODE((user.folder / it).stat().st_mode) for it in ("out/net", "out/net/file")]
    assert modes == [0o777 & ~mask, 0o666 & ~mask]


def test_of_two_clients_with_one_output_one_wins_whole(user, scripted):
    texts = [f"{hang(user)}\n{SCRIPT}" + letter * (4 << 20) for letter in "ab"]
    models = [user.write(f"model{number}", text) for number, text in enumerate(texts)]
    clients = [user.start(ONECC, "import", "-i", model, "-o", "out") for model in models]
    for client in clients:
        client.expect("worker")
    release(user)
    assert [client.wait() for client in clients] == [0, 0]
    assert (user.folder / "out").read_text() in texts
    assert user.files() == {"model0", "model1", "out", "out.log"}


@pytest.mark.parametrize("days", [-30, 30])
def test_a_jump_of_the_clock_ends_no_job(user, days):
    offset, library = user.root / "offset", user.root / "clock.so"
    source = user.write("../clock.c", MOVED_CLOCK)
    user.run("cc", "-shared", "-fPIC", f'-DOFFSET="{offset}"', source, "-o", library)
    user.environment |= {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    daemon = user.start_daemon(SCRIPTED_ONED, "--max_jobs", "2", "--job_seconds", "1000")
    queued = submit(user, "a", hang(user))
    await_log(user, queued, "worker")
    user.write("model", f"{hang(user)}\n{SCRIPT}")
    attached = user.start(ONECC, *IMPORT, "out")
    attached.expect("worker")
    waiting = submit(user, "b")

    offset.symlink_to(str(days * 24 * 3600))
    user.onecc("gc")
    release(user)
    assert attached.wait() == 0
    user.onecc("wait", queued, waiting)
    assert has_passed_on(user, "a") and has_passed_on(user, "b")
    assert len({line[:10] for line in daemon.stderr.splitlines()}) > 1, "its log shows no jump"
