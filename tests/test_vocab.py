"""Vocabularies, against `collections.Counter`, a model's files and formats spelled out by hand."""

import collections
import json
import pickle
import struct
import sys

import conllu
import numpy as np
import pytest

import batchloom as bl

FORMATS = ["term-frequency", "string-map", "lines", "json"]


def ranked(terms):
    return sorted(collections.Counter(terms).items(), key=lambda item: (-item[1], item[0]))


def assert_counted(vocab, expected):
    assert list(vocab.frequencies().items()) == expected
    assert list(vocab.items()) == [(term, i) for i, (term, _) in enumerate(expected)]


@pytest.fixture
def counted():
    return bl.Vocab.count(bl.Corpus.from_words([["é", "New York", "z", "é"], [" ", "z", "é"]]))


@pytest.mark.parametrize("name", ["en_ewt-ud-dev", "zh_gsd-ud-test", "vi_vtb-ud-test"])
def test_counting_a_treebank(data, name):
    path = data / "ud" / f"{name}.conllu"
    sentences = conllu.parse(path.read_text("utf-8"), fields=["id", "form"])
    words = [word["form"] for s in sentences for word in s if isinstance(word["id"], int)]
    assert_counted(bl.Vocab.count(path), ranked(words))
    assert_counted(bl.Vocab.count(path, unit="char"), ranked("".join(words)))
    frequent = [item for item in ranked(words) if item[1] >= 3]
    assert_counted(bl.Vocab.count(path, min_frequency=3), frequent)
    assert_counted(bl.Vocab.count(path, min_frequency=3, max_size=500), frequent[:500])


def test_counting_raw_text(data):
    texts = [path.read_text("utf-8") for path in sorted(data.glob("text/*.txt"))]
    corpus = bl.Corpus.from_texts(texts)
    assert_counted(bl.Vocab.count(corpus), ranked(" ".join(texts).split()))
    assert_counted(bl.Vocab.count(corpus, "char"), ranked("".join(texts)))


def test_words_end_where_python_splits():
    text = "x".join(chr(code) for code in range(sys.maxunicode) if not 0xD800 <= code < 0xE000)
    assert_counted(bl.Vocab.count(bl.Corpus.from_texts([text])), ranked(text.split()))


def test_it_is_a_read_only_mapping():
    source = {"b": 2**31 - 1, "": np.int64(-(2**31)), "a\0": 5, "alias": 5}
    vocab = bl.Vocab(source)
    assert vocab == source
    assert (len(vocab), "b" in vocab, vocab.get("c"), vocab.frequencies()) == (4, True, None, {})
    with pytest.raises(KeyError):
        vocab["c"]
    with pytest.raises(TypeError):
        vocab["c"] = 1
    source.clear()
    assert list(vocab) == ["", "a\0", "alias", "b"]


@pytest.mark.parametrize(
    ("mapping", "error"),
    [
        ({"a": 2**31}, ValueError),
        ({"a": 1.0}, TypeError),
        ({1: 1}, TypeError),
        ({"\ud800": 1}, bl.DataError),
        (["a"], TypeError),
    ],
)
def test_bad_mappings(mapping, error):
    with pytest.raises(error):
        bl.Vocab(mapping)


def test_copies_keep_ids_and_frequencies(counted):
    for copy in pickle.loads(pickle.dumps(counted)), bl.Vocab(counted):
        assert_counted(copy, [("é", 3), ("z", 2), (" ", 1), ("New York", 1)])


def test_files_byte_for_byte(counted, tmp_path):
    def entry(term, number):
        return struct.pack(f"<Q{len(term.encode())}si", len(term.encode()), term.encode(), number)

    files = {
        "term-frequency": "4\né 3\nz 2\n  1\nNew York 1\n".encode(),
        "string-map": struct.pack("<Q", 4) + b"".join(entry(*e) for e in sorted(counted.items())),
        "lines": "é\nz\n \nNew York\n".encode(),
        "json": (json.dumps(dict(counted), ensure_ascii=False, indent=2) + "\n").encode(),
    }
    for format, contents in files.items():
        counted.save(tmp_path / "vocab", format=format)
        assert (tmp_path / "vocab").read_bytes() == contents
        assert bl.Vocab.load(tmp_path / "vocab") == counted
        assert bl.Vocab.load(tmp_path / "vocab", format=format, max_size=2) == {"é": 0, "z": 1}


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_vocabulary(tmp_path, format):
    bl.Vocab.count(bl.Corpus.from_texts([])).save(tmp_path / "vocab", format=format)
    assert bl.Vocab.load(tmp_path / "vocab", format=format) == bl.Vocab({}) == {}


def test_models_files(hub, tmp_path):
    model = "google-bert/bert-base-multilingual-cased"
    vocab = bl.Vocab.load(hub(model, "vocab.txt"))
    assert vocab == json.loads(hub(model).read_bytes())["model"]["vocab"]
    vocab.save(tmp_path / "vocab.txt")
    assert (tmp_path / "vocab.txt").read_bytes() == hub(model, "vocab.txt").read_bytes()
    path = hub("openai-community/gpt2", "vocab.json")
    assert bl.Vocab.load(path) == json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("mapping", "format", "cause"),
    [
        ({"a": 0, "b": 2}, "lines", "would renumber"),
        ({"a": 0, "b": 0}, "lines", "would renumber"),
        ({"a": 1}, "term-frequency", "would renumber"),
        ({"a": 0}, "term-frequency", "needs frequencies"),
        ({"a\nb": 0}, "lines", "cannot hold"),
        ({"a\r": 0}, "lines", "cannot hold"),
        ({"a ": 0}, "lines", "cannot hold"),
        ({"": 0}, "lines", "cannot hold"),
    ],
)
def test_a_save_that_would_change_anything_writes_nothing(tmp_path, mapping, format, cause):
    path = tmp_path / "vocab"
    bl.Vocab(mapping).save(path)
    with pytest.raises(bl.DataError, match=cause):
        bl.Vocab(mapping).save(path, format=format)
    assert bl.Vocab.load(path) == mapping


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", ["term-frequency", "lines", "json"])
def test_files_as_windows_saves_them(counted, tmp_path, encoding, format):
    path = tmp_path / "vocab"
    counted.save(path, format=format)
    path.write_text(path.read_text("utf-8") + "\n", encoding, newline="\r\n")
    assert bl.Vocab.load(path) == counted


@pytest.mark.parametrize(
    ("contents", "format", "line"),
    [
        (b"2000000000\na 1\n", "term-frequency", 2),
        (b"2\na 1\nb 2\n", "term-frequency", 3),
        (b"the 9\nof 4\n", None, 1),
        (struct.pack("<Q", 2**60), "string-map", None),
        (struct.pack("<QQ", 1, 2**60) + b"abcd", "string-map", None),
        (b'{"a": 0,\n"b"', "json", 2),
        (b"a\nb\na\n", "lines", 3),
    ],
)
def test_damaged_files(tmp_path, contents, format, line):
    path = tmp_path / "vocab"
    path.write_bytes(contents)
    with pytest.raises(bl.DataError) as caught:
        bl.Vocab.load(path, format=format)
    assert (caught.value.path, caught.value.line) == (str(path), line)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "vocab", "wb") as file:
        file.truncate(2**30)
    with pytest.raises(bl.DataError, match="over 512 M"):
        bl.Vocab.load(tmp_path / "vocab")


def test_lines_past_the_declared_count_are_reported(tmp_path):
    (tmp_path / "vocab").write_text("1\na 2\nb 1\n")
    with pytest.warns(UserWarning, match="vocab:3: the file declares 1 terms"):
        assert bl.Vocab.load(tmp_path / "vocab") == {"a": 0}


def test_bad_arguments(counted, tmp_path):
    path = tmp_path / "vocab.json"
    with pytest.raises(FileNotFoundError):
        bl.Vocab.load(path)
    with pytest.raises(ValueError, match="no vocabulary format"):
        counted.save(path, format="yaml")
    counted.save(path)
    with pytest.raises(ValueError, match="has no frequencies"):
        bl.Vocab.load(path, min_frequency=2)
    with pytest.raises(ValueError, match="negative"):
        bl.Vocab.load(path, max_size=-1)
    with pytest.raises(ValueError, match="no unit"):
        bl.Vocab.count(bl.Corpus.from_texts(["a"]), unit="piece")


def test_a_stream_counts_as_its_corpus_does(write):
    path = write("".join(f"w{i % 977} é{i % 13}\n" for i in range(300_000)), "lines.txt")
    for unit in "word", "char":
        streamed, whole = (bl.Vocab.count(bl.read(path, stream=s), unit) for s in (True, False))
        assert list(streamed.frequencies().items()) == list(whole.frequencies().items())
