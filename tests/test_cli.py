"""The command line's manners: help, errors, exit codes, pipes, and files that it must not harm."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from cli_support import COMMAND, DEV, TOKENIZER, TRAIN, printed, refusal, run
from helpers import SAMPLE, conllu, run_python

import batchloom as bl
from batchloom.cli.streams import in_flags

NAMES = ["inspect", "labels", "encode", "filter", "tokenize", "score", "vocab", "charsmap"]
ACTIONS = [f"charsmap {action}" for action in ["build", "compile", "decompile", "apply"]]
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")


def test_help_lists_every_command():
    assert re.findall(r"(?m)^    (\w+) ", printed("--help")) == NAMES
    assert printed("--version") == f"batchloom {bl.__version__}\n"
    assert b"commands:" in run(code=2).stderr


@pytest.mark.parametrize("name", [*NAMES[:-1], *ACTIONS])
def test_each_command_has_help_with_an_example(name):
    text = printed(*name.split(), "--help")
    assert text.startswith(f"usage: batchloom {name} ")
    assert f"examples:\n  batchloom {name} " in text


def test_help_loads_nothing_heavy():
    loaded = run_python("""
        import contextlib, io, sys
        from batchloom import _library, cli
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
            cli.main(["--help"])
        heavy = {"torch", "tqdm", "pyarrow", "huggingface_hub", "batchloom._display.views"}
        print(_library.current(), heavy & set(sys.modules))
    """)
    assert loaded == "None set()\n"


@pytest.mark.parametrize(
    ("code", "arguments", "message"),
    [
        (2, ["frob"], "invalid choice"),
        (2, ["tokenize"], "--tokenizer"),
        (2, ["filter", TRAIN], "no limit"),
        (2, ["filter", TRAIN, "--max-pieces", "9"], "needs a tokenizer"),
        (2, ["filter", TRAIN, "--max-words", "-1"], "above 0"),
        (2, ["filter", TRAIN, "--max-words", "2", "--min-words", "3"], "nothing would be kept"),
        (2, ["labels", TRAIN, "-l", "Colum(upos)"], "one of Column"),
        (2, ["labels", TRAIN, "-l", "Column(open('x'))"], "plain values"),
        (2, ["labels", TRAIN, "-l", "Column(upos, colour=1)"], "colour"),
        (2, ["labels", TRAIN, "-l", "upos", "-l", "upos"], "two label sets"),
        (2, ["vocab", TRAIN, "--encoding", "klingon"], "no encoding"),
        (2, ["vocab", TRAIN, "-o", ""], "the path is empty"),
        (2, ["inspect", TRAIN, "--max-words", "3"], "name one, or `-t bytes`"),
        (2, ["charsmap", "apply", "nfkz"], "neither a file"),
        (1, ["labels", TRAIN, "-l", "pos"], 'no field "pos"'),
        (1, ["charsmap", "decompile", TRAIN], "train.conllu: "),
        (3, ["vocab", "absent.conllu"], "absent.conllu: no such file"),
        (3, ["vocab", TRAIN, "-o", "absent/words.json"], "absent/words.json: no such file"),
        (3, ["tokenize", "-t", "absent.json"], "absent.json: no such file"),
    ],
)
def test_an_error_is_one_line_with_its_exit_code(code, arguments, message):
    assert message in refusal(*arguments, code=code)


def test_remedies_name_flags(tmp_path):
    arguments = "-t", TOKENIZER, "-l", "Heads()", "--max-length", "8", "-o", tmp_path / "out"
    line = refusal("encode", TRAIN, *arguments, code=1)
    assert "--max-length 8," in line
    assert line.endswith("pass --overflow skip")
    assert not (tmp_path / "out").exists()
    assert in_flags('the word " format=x"; pass format=') == 'the word " format=x"; pass --format'


def test_names_and_text_cannot_command_a_terminal(write):
    path = write(conllu("1|\x1b[2J|\x1b]0;x\x07|0", "", "1\t\x1b[31m"), "\x1b[1m\n.conllu")
    for arguments in ["inspect", path, "-t", TOKENIZER, "-l", "upos"], ["vocab", path]:
        done = run(*arguments, code=1)
        assert rb"\x1b" in done.stdout + done.stderr
        assert not re.search(rb"[\x00-\x09\x0b-\x1f]", done.stdout + done.stderr)


def test_output_survives_a_narrow_encoding(write):
    path = write(conllu("1|שלום|שם|0", ""))
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert r"\u05e9" in printed("inspect", path, "-t", TOKENIZER, "-l", "upos", env=environment)


@pytest.mark.parametrize(
    "arguments",
    [
        ["filter", "--max-words", "5"],
        ["tokenize", "-t", "bytes"],
        ["labels", "-l", "upos"],
        ["vocab"],
        ["charsmap", "apply", "nfkc"],
        ["charsmap", "compile"],
    ],
)
def test_the_output_may_not_be_an_input(write, arguments):
    path = write(DEV.read_bytes())
    assert "also an input" in refusal(*arguments, path, "-o", path, code=2)
    assert path.read_bytes() == DEV.read_bytes()


def test_the_output_may_not_be_the_tokenizer(tmp_path):
    pieces = shutil.copytree(TOKENIZER, tmp_path / "tokenizer") / "vocab.txt"
    assert "also an input" in refusal("tokenize", DEV, "-t", pieces, "-o", pieces, code=2)


@pytest.mark.skipif(sys.platform == "win32", reason="closes a descriptor after a fork")
def test_a_closed_stream_does_no_harm(tmp_path):
    arguments = "filter", DEV, "--max-words", 99
    assert run(*arguments, preexec_fn=lambda: os.close(2)).stdout == DEV.read_bytes()
    run(*arguments, "-o", tmp_path / "kept.conllu", preexec_fn=lambda: os.close(1))
    assert (tmp_path / "kept.conllu").read_bytes() == DEV.read_bytes()


def test_a_failure_leaves_the_old_output(write, tmp_path):
    text, old = write(b"fine\n" * 2_000_000 + b"\xff\n", "text.txt"), write("old", "ids")
    assert "text.txt:2000001: " in refusal("tokenize", text, "-t", "bytes", "-o", old, code=1)
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ids", "text.txt"]


def test_output_is_appended_to_a_redirected_file(write):
    path = write("before\n", "log")
    with path.open("ab") as log:
        run("tokenize", "-t", "bytes", stdin="a", stdout=log)
    assert path.read_text() == "before\n97\n"


WRITERS = [
    ["tokenize", TRAIN, "-t", "bytes"],
    ["filter", TRAIN, "--max-words", "9"],
    ["inspect", TRAIN],
    ["vocab", TRAIN],
    ["charsmap", "build", "nfkc"],
]


@posix
@pytest.mark.parametrize("arguments", WRITERS)
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert run(*arguments, stdout=writer, code=141).stderr == b""
    os.close(writer)
    with open("/dev/full", "wb") as full:
        assert "no space left" in refusal(*arguments, stdout=full, code=3).lower()


@posix
def test_lines_are_answered_as_they_come_until_an_interrupt():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "tokenize", "-t", "bytes"], bufsize=0, **pipes) as process:
        for line, ids in (b"a\n", b"97\n"), (b"bc\n", b"98 99\n"):
            process.stdin.write(line)
            assert process.stdout.readline() == ids
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read() == b""


@posix
def test_the_manuals_commands_run(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    page = (SAMPLE.parents[1] / "docs/command-line.md").read_text("utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    assert {*re.findall(r"batchloom (\w+)", script)} == {*NAMES}
    define = f'batchloom() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    subprocess.run(["bash", "-eo", "pipefail", "-c", define + script], cwd=tmp_path, check=True)
