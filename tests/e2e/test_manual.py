"""Man pages, and completion in real shells, as `cmake --install` leaves them."""

import gzip
import os
import pty
import re
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import BUILD, ONECC, ONED, PATIENCE_SECONDS


def output_of(*words, **environment):
    result = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def install(prefix, *components):
    folder = BUILD / "client/manual"
    for component in components:
        output_of("cmake", "--install", folder, "--prefix", prefix, "--component", component)
    return prefix / "share"


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return install(tmp_path_factory.mktemp("prefix"), "client", "daemon")


def typed_commands(*words):
    """As --help lists them."""
    listing = output_of(ONECC, *words, "--help").partition("\noptions:")[0]
    yield words
    for child in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        yield from typed_commands(*words, child)


def test_each_name_has_a_page_that_man_shows_without_warnings(share):
    programs = {"-".join(["onecc", *words]): [ONECC, *words] for words in typed_commands()}
    programs |= {alias.name: [alias] for alias in ONECC.parent.glob("one-*")} | {"oned": [ONED]}
    pages = list(share.glob("man/man?/*"))
    assert {page.name for page in pages} == {
        f"{name}.{8 if name == 'oned' else 1}.gz" for name in programs
    }
    assert {"onecc-import-tf", "one-init"} <= programs.keys()

    def show(name):
        manual = {"MANPATH": str(share / "man"), "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
        return output_of("man", "--warnings=w", name, **manual)

    with ThreadPoolExecutor(2) as pool:
        texts = dict(zip(programs, pool.map(show, programs), strict=True))
    for name, text in texts.items():
        for heading in ("EXAMPLES", "EXIT STATUS", "ENVIRONMENT", "FILES", "SEE ALSO"):
            assert f"\n{heading}\n" in text, name
        assert set(re.findall(r"(one[\w-]+)\([18]\)", text)) <= programs.keys(), name
        # Flags and examples come through roff as they are typed.
        options, _, examples = output_of(*programs[name], "--help").partition("\nexamples:\n")
        page = "".join(text.split())
        for typed in re.findall(r"--[\w-]+", options) + examples.splitlines()[1::2]:
            assert "".join(typed.split()) in page, name


def test_no_page_holds_the_time_of_its_build(share):
    for page in share.glob("man/man?/*"):
        assert page.read_bytes()[3:8] == bytes(5), "gzip's flags and time"
        assert re.match(r'\.TH \S+ \d "" ', gzip.decompress(page.read_bytes()).decode())


def test_the_daemon_s_files_are_a_component_of_their_own(tmp_path):
    def names(component):
        share = install(tmp_path / component, component)
        return {path.name for path in share.rglob("*") if path.is_file()}

    assert names("daemon") == {"oned.8.gz", "oned", "_oned"}
    client = names("client")
    assert {"onecc.1.gz", "onecc", "one-init", "_onecc"} <= client
    assert not client & names("daemon")


# In each, Ctrl-T prints the line and clears it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "--noprofile", "-i"],
        """. {share}/bash-completion/completions/one-init
        . {share}/bash-completion/completions/oned
        bind -x '"\\C-t": printf "<%s%s>\\n" line: "$READLINE_LINE"; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        """fpath=({share}/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D
        show() {{ printf "<%s%s>\\n" line: "$BUFFER"; BUFFER= }}
        zle -N show; bindkey -e; bindkey ^T show; unsetopt auto_list""",
    ),
}
COMPLETIONS = {
    "onecc doc": "onecc doctor",
    "onecc doctor-": "onecc doctor-",
    "onecc import tfl": "onecc import tflite",
    "onecc --server unix:s model roll": "onecc --server unix:s model rollback",
    "onecc --server status sta": "onecc --server status status",
    "onecc -C net.c": "onecc -C net.cfg",
    "onecc import -i my": r"onecc import -i my\ model.onnx",
    "onecc import onnx --unroll_l": "onecc import onnx --unroll_lstm",
    "onecc import tflite --unroll_l": "onecc import tflite --unroll_l",
    "onecc compile my": r"onecc compile my\ model.onnx",
    "onecc compile x -o n": "onecc compile x -o nets/",
    "onecc compile x --quantized_dtype dy": "onecc compile x --quantized_dtype dynamic_int8",
    "onecc quantize --mode=mo": "onecc quantize --mode=moving_average",
    "onecc quantize --mode=percentile --gran": "onecc quantize --mode=percentile --granularity",
    "onecc quantize --input_data=my": r"onecc quantize --input_data=my\ model.onnx",
    "onecc quantize --threads my": "onecc quantize --threads my",
    "onecc optimize --skip fuse_gel": "onecc optimize --skip fuse_gelu",
    "onecc submit a.cfg net.c": "onecc submit a.cfg net.cfg",
    "one-import tfl": "one-import tflite",
    "one-init -m o": "one-init -m onnx",
    "one-quantize --granularity c": "one-quantize --granularity channel",
    "oned --local_role a": "oned --local_role admin",
    "oned --state_dir n": "oned --state_dir nets/",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(share, tmp_path, shell):
    (tmp_path / "nets").mkdir()
    for name in ("net.cfg", "my model.onnx"):
        (tmp_path / name).touch()
    words, setup = SHELLS[shell]
    (tmp_path / ".setup").write_text(setup.format(share=share) + "\necho '<line:ready>'\n")
    terminal, its_end = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    process = subprocess.Popen(
        ["setsid", "--ctty", *words], cwd=tmp_path, env=environment, **streams
    )

    def line_after(keys):
        os.write(terminal, keys.encode())
        shown = ""
        while not (match := re.search(r"<line:(.*)>", shown)):
            assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(terminal, 4096).decode()
        return match[1].rstrip(" =")

    try:
        line_after(". ./.setup\n")
        assert {typed: line_after(f"{typed}\t\x14") for typed in COMPLETIONS} == COMPLETIONS
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(its_end)
