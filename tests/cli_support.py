"""Runs the command line."""

import contextlib
import io
import subprocess
import sys
import tempfile

from helpers import SAMPLE

from batchloom.cli import main

COMMAND = [sys.executable, "-m", "batchloom"]
TRAIN, DEV, TOKENIZER = SAMPLE / "train.conllu", SAMPLE / "dev.conllu", SAMPLE / "tokenizer"


def run(*arguments, stdin=None, code=0, **options):
    """The finished command, whose exit code must be `code`. Pipes need a process of its own."""
    arguments = list(map(str, arguments))
    if stdin is None and not options:
        done = _run_here(arguments)
    else:
        stdin = stdin.encode() if isinstance(stdin, str) else stdin or b""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
        done = subprocess.run([*COMMAND, *arguments], input=stdin, **options)
    assert done.returncode == code, done.stderr.decode()
    assert b"Traceback" not in done.stderr
    return done


def _run_here(arguments):
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            code = main(arguments)
        except SystemExit as stop:
            code = stop.code
        stdout.seek(0)
        streams = stdout.buffer.read(), stderr.getvalue().encode()
    return subprocess.CompletedProcess(arguments, code, *streams)


def printed(*arguments, **options):
    return run(*arguments, **options).stdout.decode()


def refusal(*arguments, code, **options):
    """The one line of an error."""
    [line] = run(*arguments, code=code, **options).stderr.decode().splitlines()
    assert line.startswith("batchloom: error: ")
    return line
