"""Long work shows a bar to people, and nothing else shows one."""

import io
import os
import re
import struct
import subprocess
import sys

import pytest
from cli_support import COMMAND

from batchloom import _progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, stream, quiet_seconds, *steps):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", quiet_seconds)
    progress = _progress.Progress("corpus.read")
    for done, total in steps:
        progress.show(done, total)
    progress.close()
    return stream.getvalue()


def test_only_long_work_at_a_terminal_shows(monkeypatch):
    assert re.search(r"reading: +25%.* 1.00M/4.00M", shown(monkeypatch, Terminal(), 0, (1e6, 4e6)))
    assert shown(monkeypatch, Terminal(), 3600, (1e6, 4e6)) == ""
    assert shown(monkeypatch, io.StringIO(), 0, (1e6, 4e6)) == ""


def test_the_next_stage_starts_the_bar_again(monkeypatch):
    assert "0.00/9.00M" in shown(monkeypatch, Terminal(), 0, (1e6, 4e6), (0, 0), (1, 9e6))


def test_a_quick_download_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 3600)
    with _progress.download_bar()(total=3, name="hub") as bar:
        bar.update(3)
        bar.set_description("Download complete")
    assert sys.stderr.getvalue() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_real_job_shows_bytes_and_time_left(write):
    import fcntl
    import termios

    path = write("some text\n" * 2_000_000, "text.txt")
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [*COMMAND, "charsmap", "apply", "identity", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        seen = b""

        # The job waits for its reader, so it lasts for as long as the test needs.
        def wait_for(pattern):
            nonlocal seen
            while not re.search(pattern, seen):
                seen += os.read(screen, 4096)

        wait_for(rb"normalizing: .*/20.0M")
        process.stdout.read(10_000_000)
        wait_for(rb"M/20.0M \[\d\d:\d\d<\d\d:\d\d")
        assert len(process.stdout.read()) == 10_000_000
    assert process.returncode == 0


def test_a_notebook_shows_the_bar_and_no_warning():
    import nbclient
    import nbformat

    code = (
        "from batchloom import _progress; _progress._QUIET_SECONDS = 0\n"
        "bar = _progress.Progress('corpus.read'); bar.show(1e6, 4e6); bar.close()"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    outputs = str(nbclient.execute(notebook).cells[0].outputs)
    assert "1.00M/4.00M" in outputs
    assert "Warning" not in outputs
