"""Every fenced example of the manual works. docs/contributing.md#the-manual has the rules."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import runners
import yaml
from pages import Example, examples
from programs import BUILD, User
from stand_ins import ON_DEMAND, write_stand_ins

EXAMPLES = list(examples())


def each(wanted):
    chosen = [example for example in EXAMPLES if wanted(example)]
    return pytest.mark.parametrize("example", chosen, ids=[example.place for example in chosen])


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """Has the stand-ins, and the libraries installed in `prefix`."""
    author = User(tmp_path_factory.mktemp("stand-ins").resolve())
    try:
        write_stand_ins(author)
    finally:
        author.end_programs()
    prefix = author.root / "prefix"
    author.run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "libraries")
    return author


@pytest.fixture
def reader(author, tmp_path):
    """Each example starts afresh, so none depends on one before it."""
    reader = User(tmp_path.resolve())
    shutil.copytree(author.folder, reader.folder, symlinks=True, dirs_exist_ok=True)
    (reader.folder / "certificate.pem").symlink_to(reader.state / "certificate.pem")
    (reader.root / ".curlrc").write_text('fail\nnoproxy = "*"\n')
    programs = [BUILD / "bin", reader.folder / "bin", Path(sys.executable).parent]
    reader.environment |= {
        "HOME": str(reader.root),
        "PATH": ":".join([*map(str, programs), os.environ["PATH"]]),
        "PKG_CONFIG_PATH": str(author.root / "prefix/lib/pkgconfig"),
        "ONED_PLUGIN_DIR": str(BUILD / "lib/example_plugins"),
    }
    yield reader
    reader.end_programs()


@each(lambda example: not (example.excuse or example.source or example.language == "text"))
def test_it_runs(reader, example):
    for name, write in ON_DEMAND.items():
        if name in example.text:
            write(reader.folder / name)
    if "onecc init" in example.text:
        (reader.folder / "net.cfg").unlink()
    runners.run(reader, example)


def check_without_running(user, example):
    if example.language == "yaml":
        yaml.safe_load(example.text)
    else:
        user.run("bash", "-n", "-c", example.text)
    # Both programs read all their flags before they print their help.
    for program, *words in example.our_calls():
        assert user.run(BUILD / "bin" / program, "--help", *words).stdout.startswith("usage:")


@each(lambda example: example.excuse)
def test_what_cannot_run_here_has_valid_flags(tmp_path, example):
    check_without_running(User(tmp_path), example)


@each(lambda example: example.source)
def test_a_quotation_is_in_its_source(example):
    source = " ".join(example.source.read_text().split())
    for part in example.text.partition("\n")[2].split("...\n"):
        assert " ".join(part.split()) in source


@pytest.mark.parametrize(
    "language, text",
    [
        ("sh", "cat token |\n  onecc login tls:x:1 --stale"),
        ("sh", "id=$(onecc submit a.cfg \\\n  --stale)"),
        ("sh", "true && oned --stale > log"),
        ("yaml", "steps:\n  - run: onecc wait --stale"),
        ("yaml", "script:\n  - onecc wait --stale"),
    ],
)
def test_a_stale_flag_is_found(tmp_path, language, text):
    with pytest.raises(AssertionError, match="unknown option --stale"):
        check_without_running(User(tmp_path), Example("", language, text, "a reason"))


@pytest.mark.parametrize(
    "text",
    ["sudo true", "onecc --server farm.example:7700 status", "curl https://a.example", "ls /var"],
)
def test_an_example_that_leaves_its_folder_must_be_marked(text):
    with pytest.raises(AssertionError, match="mark it"):
        runners.confined(text)
