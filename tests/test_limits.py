"""Whatever is past a limit in docs/limits.md is refused, in a process with little memory to spare.

The compressed files would unpack to many times that memory, so only an early refusal passes.
"""

import gzip
import itertools
import json
import sys

import pyarrow as pa
import pyarrow.parquet
import pytest
import zstandard
from helpers import THOROUGH, run_with_sample

import batchloom as bl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")

MiB = 1 << 20
PACKERS = {".gz": gzip.compress, ".zst": zstandard.compress}


def refusal(attempt, path="", *, before=""):
    """The error of an expression, which may use `path`, given 1 GiB more than the process has."""
    code = f"""
        import resource
        path = sys.argv[1]
        {before}
        resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") * 1024 + 2**30,) * 2)
        try:
            {attempt}
        except (MemoryError, ValueError) as error:
            print(type(error).__name__, error)
    """
    return run_with_sample(code, path)


@pytest.fixture
def repeating(tmp_path):
    """Saves a start and then a piece over and over: 160 MiB of it, or 8 GiB if it is compressed."""

    def repeating(name, start, piece):
        path, run = tmp_path / name, piece * (4 * MiB // len(piece))
        pack, runs = PACKERS.get(path.suffix, bytes), 2048 if path.suffix in PACKERS else 40
        with open(path, "wb") as file:
            file.writelines([pack(start), *[pack(run)] * runs])
        return path

    yield repeating
    for path in tmp_path.iterdir():
        path.unlink()


READ = "bl.read(path)"
STREAM = "bl.Dataset(bl.read(path, stream=True), tokenizer).report()"
GOOD = b"1\ta\t_\t_\t_\t_\t0\t_\t_\t_\n\n"

ENDLESS = {
    "line": ("x.conllu", GOOD, b"a", "3: the line is longer than 64 MiB"),
    "sentence": ("x.conll", b"a O\n\n", b"a" * 60 + b" O\n", "3: the sentence is longer than 128"),
    "JSON example": ("x.jsonl", b'{"text": "a"}\n{"text": "', b"}", "2: the example is longer"),
    "JSON element": (
        "x.json",
        b'[{"text": "a"},\n{"text": [',
        b"{},\n",
        "2: the example is longer",
    ),
    "text": ("x.txt", b"Some words here.\n", b"a", "2: the example is longer than 64 MiB"),
    "row": ("x.csv", b"text,label\na,b\n", b"a" * 30 + b",", "3: the example is longer"),
}


WAYS = list(itertools.product([READ, STREAM], ["", ".gz", ".zst"]))
TRIALS = itertools.product(ENDLESS, WAYS) if THOROUGH else zip(ENDLESS, WAYS, strict=True)


@pytest.mark.parametrize(("case", "attempt", "packing"), [(case, *way) for case, way in TRIALS])
def test_an_example_without_end(repeating, case, attempt, packing):
    name, start, piece, message = ENDLESS[case]
    path = repeating(name + packing, start, piece)
    assert refusal(attempt, path).startswith(f"DataError {path}:{message}")


def columns(n, separator):
    return separator.join(["text", *(f"{k:x}" for k in range(n))])


EXCESSES = {
    "words": ("x.conll", lambda: "a O\n" * 10_000_001, "more than 10000000 words"),
    "nesting": ("x.jsonl", lambda: '{"text": ' + "[" * MiB, "nested more than 10000 deep"),
    "keys": ("x.jsonl", lambda: json.dumps(dict.fromkeys(range(MiB))), "10000 different keys"),
    "header": ("x.csv", lambda: columns(50_000, ","), "longer than 64 KiB"),
    "table columns": ("x.csv", lambda: columns(10_000, ","), "more than 10000 columns"),
    "word columns": (
        "x.conllu",
        lambda: "# global.columns = " + columns(1000, " "),
        "more than 1000 columns",
    ),
    "commas": ("x.csv", lambda: "text,label\n" + "," * 30 * MiB + "a", "tens of thousands"),
    "tabs": ("x.conll", lambda: "a O\n" * 9 + "\n" * MiB + "a " * 30 * MiB, "tens of thousands"),
    "bad rows": ("x.jsonl", lambda: "x\n" * 6 * MiB, "1: this is not valid JSON"),
}


@pytest.mark.parametrize("case", EXCESSES)
def test_too_much_in_one_example(write, case):
    name, make, message = EXCESSES[case]
    path = write(zstandard.compress(make().encode()), name + ".zst")
    for attempt in [READ, STREAM] if THOROUGH else [READ]:
        refused = refusal(attempt, path)
        assert refused.startswith(f"DataError {path}:")
        assert message in refused


def test_too_much_in_memory():
    with pytest.raises(bl.DataError, match="more than 10000 columns"):
        bl.read({f"c{k}": ["a"] for k in range(10_001)}, text="c0")
    nested = []
    for _ in range(100_000):
        nested = [nested]
    with pytest.raises(bl.DataError, match="nested too deeply"):
        bl.read({"text": ["a"], "label": [nested]})


def test_parquet_and_arrow_files(repeating, tmp_path, monkeypatch):
    # Arrow's usual allocator reserves a GiB of addresses, which the cap would count.
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")
    path, before = tmp_path / "x.parquet", "import pyarrow.parquet, pyarrow.compute"
    pyarrow.parquet.write_table(pa.table({"text": ["a" * 65 * MiB]}), path, compression="zstd")
    assert "examples are longer than 64 MiB in 'text'" in refusal(READ, path, before=before)
    path = repeating("x.arrow.zst", b"", b"\0")
    assert "not a whole Parquet or Arrow file" in refusal(READ, path, before=before)
    path = repeating("y.arrow.zst", b"ARROW1", b"\0")
    assert refusal(READ, path, before=before).startswith(("MemoryError", "ArrowMemoryError"))


def test_a_long_zstd_window_is_read_if_there_is_room(write):
    options = zstandard.ZstdCompressionParameters(window_log=31)
    packer = zstandard.ZstdCompressor(compression_params=options).compressobj()
    path = write(packer.compress(b"Some words here.\n") + packer.flush(), "x.txt.zst")
    assert zstandard.get_frame_parameters(path.read_bytes()).window_size == 2048 * MiB
    assert bl.read(path).column("text") == ["Some words here."]
    assert refusal(READ, path).startswith("MemoryError")


@pytest.mark.parametrize(
    ("attempt", "name"),
    [
        ("bl.Tokenizer.load(path)", "tokenizer.json"),
        ("bl.Vocab.load(path)", "terms.txt"),
        ("bl.Vocab.load(path)", "terms.txt.zst"),
        ("bl.Labels.load(path)", "labels.json"),
        ("bl.CharsMap.load(path)", "rules.tsv"),
        ("bl.Dataset.load(os.path.dirname(path))", "batchloom.json"),
    ],
)
def test_a_file_that_is_used_whole(repeating, tmp_path, attempt, name):
    path = tmp_path / name
    if path.suffix in PACKERS:
        repeating(name, b"", b"a\n")
    else:
        with open(path, "wb") as file:
            file.truncate(1 << 36)
    assert refusal(attempt, path).startswith(f"DataError {path}: the file holds over 512 MiB")


def test_too_many_terms(write):
    path = write(zstandard.compress(b"a\n" * (2**25 + 9)), "terms.txt.zst")
    assert "more than 33554432 terms" in refusal('bl.Vocab.load(path, format="lines")', path)


def tokenizer_with(vocab=(), normalizer="null"):
    model = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, **dict(vocab)}}
    return f'{{"model": {json.dumps(model)}, "normalizer": {normalizer}}}'


def sequence(stages):
    return f'{{"type": "Sequence", "normalizers": [{", ".join(stages)}]}}'


TOKENIZERS = {
    "between 0 and 4194302": lambda: tokenizer_with({"a": 2**31 - 1}),
    "the limit is 4096": lambda: tokenizer_with({"a" * 4097: 1}),
    "over 64 stages": lambda: tokenizer_with(normalizer=sequence(['{"type": "NFC"}'] * 65)),
    "depth": lambda: tokenizer_with(normalizer="[" * MiB + "]" * MiB),
}


@pytest.mark.parametrize("message", TOKENIZERS)
def test_too_much_in_a_tokenizer(write, message):
    path = write(TOKENIZERS[message](), "tokenizer.json")
    refused = refusal("bl.Tokenizer.load(path)", path)
    assert refused.startswith(f"DataError {path}")
    assert message in refused


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        ("bl.Loader(dataset, 4, pad_to=2**24 + 1)", "more than 16777216 pieces"),
        ("len(bl.Loader(dataset, 4, rank=0, world_size=2**16 + 1))", "at most 65536"),
        ("bl.Loader(bl.Arrays(numpy.broadcast_to(0, 2**32)), 4)", "at most 4294967295 rows"),
        ("bl.CharsMap.from_rules({'a' * 1025: 'b'})", "1024"),
        (
            "bl.Dataset(bl.Corpus.from_words([['a'] * 10**6]), tokenizer, max_length=512, "
            "overlap=509)",
            "over 268435456 pieces",
        ),
    ],
)
def test_too_much_in_an_argument(attempt, message):
    assert message in refusal(attempt, before="import numpy")


def test_what_does_not_fit_is_an_error_and_not_a_crash(repeating, tmp_path):
    with open(tmp_path / "sparse.conllu", "wb") as file:
        file.truncate(1 << 36)
    assert refusal(READ, tmp_path / "sparse.conllu").startswith("MemoryError")
    lines = repeating("x.txt.zst", b"", b"a b c " * 100 + b"\n")
    assert refusal(READ, lines).startswith("MemoryError")
    (tmp_path / "x.jsonl").write_text('{"tokens": [' + "1," * 30 * MiB + "1]}")
    assert refusal(READ, tmp_path / "x.jsonl").startswith("MemoryError")
    assert refusal("bl.Loader(dataset, 16, pad_to=2**24).peek()").startswith("MemoryError")


@pytest.mark.parametrize(
    ("start", "row"),
    [(b'"a,1\n', b"b,1\n"), (b"a,1,2\n", b"b,1\n"), (b"b,1\n" * 99_999 + b'"a,1\n', b'"b",1\n')],
    ids=["unclosed", "cells", "later"],
)
def test_a_bad_row_is_refused_before_the_rest_is_unpacked(repeating, start, row):
    path = repeating("x.csv.gz", b"text,y\n" + start, row)
    line = 1 + start.count(b"\n")
    assert refusal("bl.read(path)", path).startswith(f"DataError {path}:{line}: ")


def test_dicts_with_a_key_each_take_room_by_their_cells():
    rows = '[{"text": "a", f"k{i % keys}": i} for i in range(100_000)]'
    attempt = f"keys = int(path); corpus = bl.read({rows}); print(len(corpus.fields))"
    assert refusal(attempt, 9000) == "9001\n"
    assert "more than 10000 columns" in refusal(attempt, 100_000)
