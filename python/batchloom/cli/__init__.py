"""The `batchloom` command. Each subcommand is a thin layer over the Python API."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from .. import __version__
from ..errors import DataError, Error
from . import charsmap, checking, preparing, text
from .options import Parser, UsageError
from .streams import tell

BAD_DATA, BAD_USAGE, SYSTEM, INTERRUPTED, CLOSED_PIPE = 1, 2, 3, 130, 141

_EPILOG = """\
Run `batchloom COMMAND --help` for a command's options and examples.

exit codes:
  0 done   1 bad data   2 bad usage   3 a file or the system failed
  130 interrupted   141 the output's reader went away
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default that of `sys.argv`, and return its exit code.

    >>> from batchloom.cli import main
    >>> main(["vocab", "train.conllu", "-o", "words.json"])
    0
    """
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            code = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return CLOSED_PIPE
    except OSError as error:
        _abandon_output()
        cause = error.strerror or str(error)
        return _fail(SYSTEM, f"{error.filename}: {cause}" if error.filename else cause)
    except DataError as error:
        return _fail(BAD_DATA, error)
    except (UsageError, ValueError, TypeError) as error:
        return _fail(BAD_USAGE, error)
    except (Error, ImportError, MemoryError) as error:
        return _fail(SYSTEM, str(error).partition("\n")[0] or "out of memory")
    return code


def _run(arguments: Sequence[str] | None) -> int:
    parser = Parser(
        prog="batchloom",
        description="Check, convert and score text corpora for training.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"batchloom {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    checking.add_inspect(commands)
    preparing.add_labels(commands)
    preparing.add_encode(commands)
    text.add_filter(commands)
    text.add_tokenize(commands)
    checking.add_score(commands)
    preparing.add_vocab(commands)
    charsmap.add_charsmap(commands)
    options = parser.parse_args(arguments)
    if "run" not in options:
        parser.print_help(sys.stderr)
        return BAD_USAGE
    return options.run(options) or 0


def _fail(code: int, message: object) -> int:
    tell(f"error: {message}")
    return code


def _show_warning(message: object, *_: Any, **__: Any) -> None:
    tell(f"warning: {message}")


def _abandon_output() -> None:
    """What could not be written must not be tried again, with a traceback, as Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
