"""The command `charsmap`: SentencePiece's normalization rules."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from .._native import Handle, call
from .._sources import encoding_name
from ..errors import DataError
from ..normalization import CharsMap
from . import options as shared
from .options import Commands, UsageError
from .streams import (
    STANDARD,
    expanded,
    output,
    plain_name,
    refuse_to_overwrite,
    save,
    scratch_file,
    write,
)

_NAMES = ["nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf", "identity"]


def add_charsmap(commands: Commands) -> None:
    summary = "build, compile, decompile or apply SentencePiece's normalization rules"
    parser = commands.add_parser(
        "charsmap",
        help=summary,
        description=f"B{summary[1:]}.\n\nA rule file (.tsv) has a source and a target in "
        "hexadecimal on each line.\nA compiled map is the precompiled_charsmap of a model.",
    )
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    parser = shared.command(
        actions,
        "build",
        _build,
        "NAME [-o FILE] [options]",
        "charsmap build nmt_nfkc -o rules.tsv",
        "charsmap build nfkc --fold-case -o folded.bin",
    )
    parser.add_argument("name", choices=_NAMES, metavar="NAME", help=", ".join(_NAMES))
    _add_edits(parser)

    usage, example = "[RULES] [-o FILE] [options]", "charsmap compile rules.tsv -o map.bin"
    parser = shared.command(actions, "compile", _compile, usage, example)
    parser.add_argument("file", nargs="?", default=STANDARD, metavar="RULES", help="a rule file")
    _add_edits(parser)

    usage, example = "[MAP] [-o FILE] [options]", "charsmap decompile map.bin -o rules.tsv"
    parser = shared.command(actions, "decompile", _decompile, usage, example)
    parser.add_argument("file", nargs="?", default=STANDARD, metavar="MAP", help="a compiled map")
    _add_edits(parser)

    usage, example = "MAP [FILE ...] [-o FILE] [options]", "charsmap apply nmt_nfkc < text.txt"
    parser = shared.command(actions, "apply", _apply, usage, example)
    parser.add_argument("map", metavar="MAP", help="a name, a rule file (.tsv) or a compiled map")
    shared.add_inputs(parser)
    _add_edits(parser)
    parser.add_argument("--encoding", default="utf-8", metavar="NAME", help="that of the input")


def _add_edits(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    parser.add_argument("--fold-case", action="store_true", help="also fold case")
    parser.add_argument("--prune", action="store_true", help="drop rules that shorter ones imply")


def _edited(charsmap: CharsMap, options: Namespace) -> CharsMap:
    charsmap = charsmap.fold_case() if options.fold_case else charsmap
    return charsmap.prune() if options.prune else charsmap


def _build(options: Namespace) -> None:
    """Make one of the standard maps.

    Standard output and a .tsv or .txt get the rules, and any other file the compiled map.
    """
    charsmap = _edited(CharsMap.named(options.name), options)
    if options.output == STANDARD or _holds_rules(options.output):
        save(options.output, charsmap.save)
    else:
        write(options.output, charsmap.to_bytes())


def _compile(options: Namespace) -> None:
    """Turn a rule file into a compiled map."""
    if options.output == STANDARD and sys.stdout.isatty():
        raise UsageError("a compiled map is not text; name a file with -o, or redirect the output")
    refuse_to_overwrite(options.output, [options.file])
    write(options.output, _edited(_load(options.file, compiled=False), options).to_bytes())


def _decompile(options: Namespace) -> None:
    """Turn a compiled map into a rule file."""
    refuse_to_overwrite(options.output, [options.file])
    save(options.output, _edited(_load(options.file, compiled=True), options).save)


def _apply(options: Namespace) -> None:
    """Rewrite text with a map, line for line.

    Line endings stay as they are, and the output is UTF-8.
    """
    if options.map in _NAMES:
        charsmap = CharsMap.named(options.map)
    elif os.path.exists(options.map):
        refuse_to_overwrite(options.output, [options.map])
        charsmap = _load(options.map, compiled=not _holds_rules(options.map))
    else:
        raise UsageError(f"{options.map} is neither a file nor one of {', '.join(_NAMES)}")
    call(
        "command.normalize",
        rewriter=_edited(charsmap, options)._handle,
        paths=expanded(shared.inputs_of(options)),
        encoding=encoding_name(options.encoding),
        output=output(options.output),
    )


def _holds_rules(path: str) -> bool:
    return plain_name(path).endswith((".tsv", ".txt"))


def _load(path: str, *, compiled: bool) -> CharsMap:
    if path != STANDARD:
        operation = "charsmap.load_compiled" if compiled else "charsmap.load"
        return CharsMap(Handle(call(operation, path=path)))
    with scratch_file("stdin") as copy:
        write(copy, sys.stdin.buffer.read())
        try:
            return _load(copy, compiled=compiled)
        except DataError as error:
            raise DataError(str(error).replace(copy, "<stdin>"), line=error.line) from None
