import gzip
import io

import conllu as reference
import pytest
import zstandard
from helpers import SAMPLE, conllu

import batchloom as bl

TEXT = (SAMPLE / "train.conllu").read_bytes()


def cells(corpus):
    return [corpus.column(name) for name in ("form", "upos", "head", "misc")]


def test_treebanks_agree_with_the_conllu_package(data):
    paths = sorted(path for path in data.glob("ud/*.conllu") if "train" not in path.name)
    names = "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
    verbatim = dict.fromkeys(names, lambda line, i: line[i])
    sentences = [
        [word for word in sentence if isinstance(word["id"], int)]
        for path in paths
        for sentence in reference.parse(path.read_text("utf-8"), field_parsers=verbatim)
    ]
    corpus = bl.read(paths)
    assert len(corpus) == len(sentences) > 9000
    for name in names:
        assert corpus.column(name) == [[word[name] for word in s] for s in sentences]


def test_multiword_tokens_and_empty_nodes_are_not_words(write):
    rows = "0.1|es|PRON|_", "1-2|zum|_|_", "1|zu|ADP|2", "2|dem|DET|0", "2.1|ist|AUX|_"
    corpus = bl.read(write(conllu(*rows)))
    assert corpus.column("form") == [["zu", "dem"]]
    assert bl.Labels.fit(corpus, "upos").classes == ["ADP", "DET"]


@pytest.mark.parametrize(
    "form", ["#", "#oslo", "_", "10 000", "a  b", " ", "a\u2028b", "\u0085", "\u00a0", "é" * 300]
)
def test_forms_are_literal(write, form):
    corpus = bl.read(write(conllu(f"1|{form}|X|0", "2|end|PUNCT|1")))
    assert (corpus.column("form"), corpus.column("upos")) == ([[form, "end"]], [["X", "PUNCT"]])


def test_the_three_meanings_of_underscore(write):
    corpus = bl.read(write(conllu("1|_|_|_", "2|a|X|0")))
    labels = bl.Labels.fit(corpus, upos="upos", feats="feats", head="head", lemma="lemma")
    assert {name: labels[name].classes for name in labels} == {
        "upos": ["X"],
        "feats": ["_", "<unknown>"],
        "head": ["0"],
        "lemma": ["_"],
    }
    dataset = bl.Dataset(corpus, bl.Tokenizer.bytes(), labels)
    assert [dataset[0][name].tolist() for name in labels] == [
        [-100, 0],
        [0, 0],
        [-100, 0],
        [0, -100],
    ]
    assert dataset.report().unannotated == {"upos": 1, "feats": 0, "head": 1, "lemma": 1}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: b"\n\n" + text.replace(b"\n\n", b"\n \t\n\n"),
        gzip.compress,
        lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
        zstandard.compress,
    ],
    ids=["mark", "crlf", "unended", "blanks", "gzip", "gzip members", "zstd"],
)
def test_ways_of_saving_give_the_same_corpus(write, change):
    clean = cells(bl.read(SAMPLE / "train.conllu"))
    assert cells(bl.read(write(change(TEXT)))) == clean
    assert cells(bl.read(io.BytesIO(change(TEXT)), format="conllu")) == clean


def test_the_end_of_each_file_closes_a_sentence(write):
    first, second = write(conllu("1|a|X|0"), "a.conllu"), write(conllu("1|b|X|0"), "b.conllu")
    with second.open("rb") as file:
        assert bl.read([first, file]).column("form") == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("rows", "line", "cause"),
    [
        (["1\tHi\t_\tX"], 1, "10 tab-separated columns but found 4"),
        (["1 Hi _ X _ _ 0 root _ _"], 1, "tabs, not spaces"),
        (["1|a|X|0", "1|b|X|0"], 2, "blank line between sentences"),
        (["1|a|X|0", "3|b|X|1"], 2, "expected id 2"),
        (["1|a|X|0", "2|b|X|9", "3|c|X|1"], 2, "head 9 is out of range"),
        (["1|a|X|0", "2|\udcff|X|1"], 2, "UTF-8"),
    ],
)
def test_a_malformed_row_is_an_error_with_its_place(write, rows, line, cause):
    bad = conllu("# first", "1|ok|X|0", "", *rows, "", "1|last|X|0")
    path = write(bad.encode(errors="surrogateescape"))
    with pytest.raises(bl.DataError, match=cause) as caught:
        bl.read([SAMPLE / "dev.conllu", path])
    assert (caught.value.path, caught.value.line) == (str(path), 3 + line)
    assert f"{path}:{3 + line}" in str(caught.value)

    corpus = bl.read(path, skip_malformed=True)
    assert corpus.column("form") == [["ok"], ["last"]]
    [note] = bl.Dataset(corpus, bl.Tokenizer.bytes()).report().notes
    assert (note.kind, note.line) == ("malformed", 3 + line)


def test_a_cycle_is_reported(write):
    path = write(conllu("1|a|X|0", "", "1|a|X|0", "2|b|X|3", "3|c|X|2"))
    [note] = bl.Dataset(path, bl.Tokenizer.bytes()).report().notes
    assert (note.kind, note.line) == ("cycle", 4)


def test_conllu_plus_columns_are_selected_by_name(write):
    corpus = bl.read(write("# global.columns = ID FORM NER\n1\tOslo\tB-LOC\n\n", "a.conllup"))
    assert (corpus.column("form"), corpus.column("ner")) == ([["Oslo"]], [["B-LOC"]])
    assert corpus.column("NER") == [["B-LOC"]]


def test_a_comment_is_a_field():
    assert bl.read(SAMPLE / "dev.conllu").column("sent_id")[:2] == ["dev-1", "dev-2"]


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_cut_archive_is_an_error(write, compress):
    with pytest.raises(bl.DataError, match="damaged or cut short"):
        bl.read(write(compress(TEXT)[:-20]))


def test_an_endless_line_is_refused(write):
    with pytest.raises(bl.DataError, match="longer than"):
        bl.read(write(zstandard.compress(b"a" * (100 << 20))))


def test_missing_files_and_wrong_types(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.conllu"):
        bl.read(tmp_path / "absent.conllu")
    with pytest.raises(TypeError):
        bl.read(3)


def test_a_file_may_change_after_it_was_read(write):
    path = write(TEXT)
    corpus = bl.read(path)
    path.write_bytes(b"")
    assert cells(corpus) == cells(bl.read(SAMPLE / "train.conllu"))
