"""Unicode's four forms, against its own conformance file and Python's."""

import pickle
import random
import unicodedata

import pyarrow as pa
import pytest

import batchloom as bl

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


def conformance_cases(data, version):
    """Rows of a source and its NFC, NFD, NFKC and NFKD."""
    text = (data / "unicode" / version / "NormalizationTest.txt").read_text("utf-8")
    return [
        ["".join(chr(int(code, 16)) for code in cell.split()) for cell in line.split(";")[:5]]
        for line in text.split("\n")
        if line and line[0] not in "#@"
    ]


@pytest.mark.parametrize("version", ["15.0.0", "17.0.0"])
def test_conformance(data, version):
    columns = [list(column) for column in zip(*conformance_cases(data, version), strict=True)]
    assert len(columns[0]) > 19_000
    results = {"NFC": [1, 1, 1, 3, 3], "NFD": [2, 2, 2, 4, 4], "NFKC": [3] * 5, "NFKD": [4] * 5}
    for form, targets in results.items():
        for column, target in zip(columns, targets, strict=True):
            assert bl.normalize(column, form) == columns[target]
        assert [bl.normalize(text, form) for text in columns[0]] == columns[targets[0]]


def test_every_other_code_point_stays(data):
    listed = {case[0] for case in conformance_cases(data, "17.0.0")}
    others = (chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    text = "\0".join(char for char in others if char not in listed)
    assert [form for form in FORMS if bl.normalize(text, form) != text] == []


@pytest.mark.parametrize("form", FORMS)
def test_real_text_agrees_with_python(data, form):
    for path in sorted(data.glob("text/*.txt")):
        text = path.read_text("utf-8")
        assert bl.normalize(text, form) == unicodedata.normalize(form, text), path


def test_ten_megabytes_of_marks():
    n = 2_500_000
    assert bl.normalize("x" + "\u0301\u0323" * n, "NFC") == "x" + "\u0323" * n + "\u0301" * n


def test_a_long_string_is_cut_only_between_segments():
    rng = random.Random(0)
    alphabets = ["e\u0301\u0323", "o\u0301", "\u0301\u0323", "\u1100\u1161\u11a8", "😀"]
    text = "".join(
        "".join(rng.choices(a, k=rng.randrange(9, 3000) if a[0] == "\u0301" else 40_000))
        for a in alphabets * 2
    )
    assert bl.normalize(text, "NFC") == unicodedata.normalize("NFC", text)


def test_nul_and_byte_order_mark_are_kept():
    assert bl.normalize("\ufeffa\0é\0", "nfd") == "\ufeffa\0e\u0301\0"


def test_columns_are_not_changed_in_place():
    texts = ["ﬁ", "", "a"]
    assert bl.normalize(texts, "NFKC") == bl.normalize(iter(texts), "NFKC") == ["fi", "", "a"]
    assert texts[0] == "ﬁ"
    assert bl.normalize([], "NFC") == []


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_arrow_keeps_its_type_and_nulls(kind):
    source = pa.array(["skipped", "ﬁ", None, "", "a\0①"], kind)
    expected = pa.array(["fi", None, "", "a\x001"], kind)
    assert bl.normalize(source[1:], "NFKC").equals(expected)
    chunked = bl.normalize(pa.chunked_array([source[1:3], source[3:]]), "NFKC")
    assert chunked.equals(pa.chunked_array([expected]))
    assert bl.normalize(pa.chunked_array([source[3:]]), "NFKC").equals(
        pa.chunked_array([expected[2:]])
    )
    for empty in pa.array([], kind), pa.array([None], kind), pa.chunked_array([], kind):
        assert bl.normalize(empty, "NFC").equals(empty)


def test_arrow_dictionaries_are_decoded():
    column = pa.array(["ﬁ", None, "fi"]).dictionary_encode()
    assert bl.normalize(column, "NFKC").to_pylist() == ["fi", None, "fi"]


@pytest.mark.parametrize("length", [2, 100_000])
def test_a_lone_surrogate_is_refused_with_its_position(length):
    text = "é" * length + "\ud800"
    with pytest.raises(bl.DataError, match=f"^a lone surrogate at position {length};"):
        bl.normalize(text, "NFC")
    with pytest.raises(bl.DataError, match=f"position {length};") as caught:
        bl.normalize(["", text], "NFC")
    assert caught.value.line == 2


def test_invalid_bytes_are_refused_with_their_position():
    column = pa.array([b"a", b"ab\xe2\x82"]).view(pa.string())
    with pytest.raises(bl.DataError, match="row 2: invalid UTF-8 at byte 2"):
        bl.normalize(column, "NFC")


def test_bad_arguments():
    with pytest.raises(ValueError, match="use NFC, NFD, NFKC or NFKD"):
        bl.normalize("a", "NFX")
    for text in b"a", None, ["a", None], pa.array([1]), {"a": ["b"]}, pa.table({"a": ["b"]}):
        with pytest.raises(TypeError):
            bl.normalize(text, "NFC")


def test_the_function_can_be_sent_to_workers():
    assert pickle.loads(pickle.dumps(bl.normalize))("ﬁ", "NFKC") == "fi"
