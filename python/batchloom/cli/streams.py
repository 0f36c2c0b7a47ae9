"""Standard input and output, and messages for people."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._display.strings import visible
from .._native import call
from .._sources import files_of

STANDARD = "-"
_STANDARD_INPUT = "<stdin>"  # as the core's reader of lines calls it

_FLAGS = {
    "annotated=False": "--unannotated",
    "skip_malformed=True": "--skip-malformed",
    "lowercase=True": "--lowercase",
    "lowercase=False": "--no-lowercase",
    "comments=True": "--comments",
    "comments=False": "--no-comments",
}
_VALUED = "format|words|text|columns|encoding|overflow|max_length|max_words|framing"
# Quoted text is the user's own, and is matched only to be left alone.
_ARGUMENT = re.compile(
    rf'"(?:[^"\\]|\\.)*"|(?<=\s)(?:{"|".join(_FLAGS)}|({_VALUED})=(?:"([\w-]+)"|(\d+))?)'
)


def in_flags(message: str) -> str:
    """A message of the library, with the command line's names for its arguments."""

    def flag(found: re.Match[str]) -> str:
        if found[1] is None:
            return _FLAGS.get(found[0], found[0])
        return f"--{found[1].replace('_', '-')} {found[2] or found[3] or ''}".rstrip()

    return _ARGUMENT.sub(flag, message)


def tell(message: str) -> None:
    """Put one line on standard error."""
    print(f"batchloom: {visible(in_flags(message))}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def plain_name(path: str) -> str:
    """A path in lower case, without the suffix of its compression."""
    return path.lower().removesuffix(".gz").removesuffix(".zst")


def sources(paths: Iterable[str]) -> list[Any]:
    """Inputs as `read` takes them."""
    return [sys.stdin.buffer if path == STANDARD else path for path in paths]


def expanded(paths: Iterable[str], *, quiet: bool = False) -> list[str]:
    """Inputs as the core's reader of lines takes them, with globs and folders spelled out."""
    found: list[str] = []
    for path in paths:
        if path == STANDARD:
            found.append(_STANDARD_INPUT)
            continue
        files, left_out = files_of([path], "text")
        found += [file["path"] for file in files]
        for note in () if quiet else left_out:
            print(visible(f"{note['path']}: {note['detail']}"), file=sys.stderr)
    return found


def refuse_to_overwrite(output: str, inputs: Iterable[str]) -> None:
    """No command's output holds all that its input does."""
    if output == STANDARD or not os.path.isfile(output):
        return
    for path in expanded(inputs, quiet=True):
        read = os.fstat(sys.stdin.fileno()) if path == _STANDARD_INPUT else os.stat(path)
        if os.path.samestat(read, os.stat(output)):
            raise ValueError(f"{output} is also an input; choose another path for the output")


def output(path: str) -> dict[str, Any]:
    """Where the core is to write."""
    if path != STANDARD:
        return {"path": path}
    sys.stdout.flush()
    descriptor = os.dup(sys.stdout.fileno())
    if sys.platform == "win32":
        import msvcrt

        descriptor = msvcrt.get_osfhandle(descriptor)
    return {"descriptor": descriptor}


def write(path: str, data: bytes) -> None:
    call("command.write", data=data, output=output(path))


def save(path: str, to_file: Callable[[str], None]) -> None:
    """Have something that saves itself to a file do so, or print itself."""
    if path != STANDARD:
        to_file(path)
        return
    with scratch_file("stdout") as draft:
        to_file(draft)
        with open(draft, "rb") as file:
            write(path, file.read())


@contextlib.contextmanager
def scratch_file(name: str) -> Iterator[str]:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        yield os.path.join(folder, name)
