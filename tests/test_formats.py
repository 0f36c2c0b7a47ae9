"""Column files, JSON, tables and plain text, clean and untidy."""

import csv
import gzip
import io
import json
import os
import pickle
import random
import subprocess
import sys

import pytest
from helpers import SAMPLE

import batchloom as bl

NAMED = {
    "germeval2014-dev.tsv": ["id", "form", "tag", "inner"],
    "uner-en_ewt-ud-dev.iob2": ["id", "form", "tag", "extra", "annotator"],
}


@pytest.fixture
def read(tmp_path):
    """`read(name, contents, ...)` saves a file and reads it."""

    def save_and_read(name, contents, **options):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return bl.read(path, **options)

    return save_and_read


@pytest.mark.parametrize(
    ("name", "sentences", "words", "entities"),
    [
        ("germeval2014-dev.tsv", 2200, 41653, 2674),
        ("ncbi-disease-test.iobes.tsv", 940, 24497, 960),
        ("uner-en_ewt-ud-dev.iob2", 2001, 25149, 966),
        ("wikigold.conll.txt", 1696, 39007, 3558),
        ("wnut17-train.conll", 3394, 62730, 1975),
        ("wnut17-dev.conll", 1009, 15733, 836),
        ("wnut17-test.conll", 1287, 23394, 1079),
    ],
)
def test_real_column_files(data, name, sentences, words, entities):
    from seqeval.metrics.sequence_labeling import get_entities

    corpus = bl.read(data / "ner" / name, columns=NAMED.get(name))
    assert len(corpus) == sentences
    assert sum(map(len, corpus.column("form"))) == words
    assert len(get_entities(corpus.column("tag"))) == entities


@pytest.mark.parametrize("name", NAMED)
def test_more_than_two_columns_need_names(data, name):
    with pytest.raises(bl.DataError, match=r"[45] columns.*columns="):
        bl.read(data / "ner" / name)


def test_real_prodigy_file(data):
    path = data / "ner" / "fashion_brands_eval.head.jsonl"
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    corpus = bl.read(path)
    assert corpus.column("text") == [row["text"] for row in rows]
    spans = [[(s["start"], s["end"], s["label"]) for s in row.get("spans", [])] for row in rows]
    assert corpus.column("spans") == spans
    assert (len(corpus), sum(map(len, spans))) == (198, 84)
    words = bl.read(path, words="tokens").column("tokens")
    assert words == [[token["text"] for token in row["tokens"]] for row in rows]


def test_real_table(data):
    path = data / "text" / "banking77-test.csv"
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    corpus = bl.read(path)
    for name in ("text", "category"):
        assert corpus.column(name) == [row[name] for row in rows]


def test_real_text(data):
    for path in (data / "text").glob("*.txt"):
        lines = path.read_bytes().decode().split("\n")
        lines = [line.removeprefix("\ufeff").rstrip("\r") for line in lines]
        assert bl.read(path).column("text") == [line for line in lines if line.strip(" \t")]


@pytest.mark.parametrize("name", ["x.conll", "x.tsv", "x.txt", "x"])
@pytest.mark.parametrize(
    ("text", "words", "tags"),
    [
        ("# id = 1\n#oslo\tB-LOC\nrocks\tO\n\n", [["#oslo", "rocks"]], [["B-LOC", "O"]]),
        ("_\tO\n#\tO\n", [["_", "#"]], [["O", "O"]]),
        ("New York\tB-LOC\nis\tO\nit\tO\nnow\tO\n", [["New York", "is", "it", "now"]], None),
        ("\u0085\tO\n\u00a0\tO\na\u2028b\tO\n", [["\u0085", "\u00a0", "a\u2028b"]], None),
        ("\ufeffOslo B-LOC\r\n\r\nis O\r\n", [["Oslo"], ["is"]], [["B-LOC"], ["O"]]),
        ("Oslo\tB-LOC", [["Oslo"]], [["B-LOC"]]),
        ('null\tO\nNA\tB-LOC\n"\tO\nhi\tO\n"\tO\n', [["null", "NA", '"', "hi", '"']], None),
        ("a\tO\n\t\nb\tO\n \n\nc\tO\n", [["a"], ["b"], ["c"]], None),
        ("a\tO\n\tO\n \tO\nb\tO\nc\tO\nd\tO\ne\tO\nf\tO\n", [["a", "", " ", *"bcdef"]], None),
        ("a O\n  O\nb O\nc O\n", [["a", "", "b", "c"]], None),
        ("Oslo   B-LOC \nis     O\n", [["Oslo", "is"]], [["B-LOC", "O"]]),
        ("Oslo\t\tB-LOC\t\nis\tO \n", [["Oslo", "is"]], [["B-LOC", "O"]]),
        ("form\ttag\nOslo\tB-LOC\n", [["Oslo"]], [["B-LOC"]]),
        ("Text B-POS\nis O\n", [["Text", "is"]], [["B-POS", "O"]]),
        ("the DT\n\ncat NN\n", [["the"], ["cat"]], [["DT"], ["NN"]]),
    ],
)
def test_column_files(read, name, text, words, tags):
    corpus = read(name, text)
    assert corpus.column("form") == words
    assert tags is None or corpus.column("tag") == tags


def test_documents(read):
    corpus = read("x.conll", "-DOCSTART- O\nOslo B-LOC\n-DOCSTART- -X- O O\nis O\n\nit O\n")
    assert corpus.column("form") == [["Oslo"], ["is"], ["it"]]
    assert corpus.column("document") == ["1", "2", "2"]
    text = "# newdoc id = a\n1\tx\n\n1\ty\n\n# newdoc\n1\tz\n"
    assert read("x.iob2", text, columns=["id", "form"]).column("document") == ["a", "a", "2"]


def test_a_comment_that_fits_the_columns_needs_a_setting(read):
    text, columns = "# id = 1\nOslo NNP B-NP B-LOC\n", ["form", "pos", "chunk", "tag"]
    with pytest.raises(bl.DataError, match="comments=True"):
        read("x.conll", text, columns=columns)
    assert read("x.conll", text, columns=columns, comments=True).column("form") == [["Oslo"]]
    assert read("x.conll", text, columns=columns, comments=False).column("form") == [["#", "Oslo"]]


def test_ranges_and_empty_nodes_are_not_words(read):
    text = "1-2\tzum\t_\n1\tzu\tO\n2\tdem\tO\n2.1\tist\t_\n"
    assert read("x.iob2", text, columns=["id", "form", "tag"]).column("form") == [["zu", "dem"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.jsonl", '{"text": "a, b", "label": 1}\n\n{"label": "0 ", "text": "\\u00e9"}'),
        ("x.json", '\ufeff[\r\n {"text": "a, b", "label": 1},\r\n {"text": "é", "label": 0}]\r\n'),
        ("x.json", '{"text": "a, b", "label": 1}\n{"text": "é", "label": 0}\n'),
        ("x.jsonl", '{\n "text": "a, b",\n "label": [1]\n}\n{\n "text": "é",\n "label": [0]\n}'),
        ("x.txt", '[{"Text": "a, b", "Label": 1}, {"Text": "é", "Label": 0}]'),
        ("x.csv", 'text,label\n"a, b",1\né,0\n'),
        ("x.CSV", '\ufeff"TEXT";"LABEL"\r\n"a, b";"1"\r\n;\r\n\r\n"é";"0"'),
        ("x.csv", "sep=;\ntext;label\na, b;1\né;0\n"),
        ("x.csv", 'Reviews,,\n,,\n,text,label\n0,"a, b",1\n1,é,0\n'),
        ("x.csv", 'label, text\n1, "a, b"\n0, é\n'),
        ("x.csv", 'text,label,\n"a, b",1,\ntext,label,\né,0 ,\n'),
        ("x.tsv", "text\tlabel\na, b\t1\n\né\t0\n"),
        ("x.txt", "text\tlabel\na, b\t1\né\t0\n"),
        ("x", 'text,label\n"a, b",1\né,0\n'),
    ],
)
def test_classification_files(read, name, text):
    corpus = read(name, text)
    assert (corpus.column("text"), corpus.column("label")) == (["a, b", "é"], ["1", "0"])


@pytest.mark.parametrize(
    "row",
    [
        {"text": "In Oslo", "spans": [{"start": 3, "end": 7, "label": "LOC", "text": "Oslo"}]},
        {
            "text": "In Oslo",
            "spans": [{"id": 1, "label": "LOC", "start_offset": 3, "end_offset": 7}],
        },
        {"text": "In Oslo", "spans": [[3, 7, "LOC"]]},
        ["In Oslo", {"spans": [[3, 7, "LOC"]]}],
    ],
)
def test_spans_as_annotation_tools_write_them(read, row):
    rows = [row, {"text": "Nowhere"}]
    for corpus in (
        read("x.json", json.dumps(rows, indent=1)),
        read("x.jsonl", "\n".join(map(json.dumps, rows))),
    ):
        assert corpus.column("spans") == [[(3, 7, "LOC")], []]


def test_examples_rejected_in_prodigy_are_skipped_and_counted(read):
    rows = [{"text": a, "answer": a, "_task_hash": 1} for a in ("reject", "accept", "ignore")]
    corpus = read("x.jsonl", "\n".join(map(json.dumps, rows)))
    assert corpus.column("text") == ["accept"]
    assert bl.Dataset(corpus, bl.Tokenizer.bytes()).report().counts == {"rejected": 2}


@pytest.mark.parametrize("dialect", ["excel", "excel-tab", "unix"])
def test_random_tables_come_back_as_the_csv_module_wrote_them(read, dialect):
    rng = random.Random(dialect)
    pieces = ["a", "null", "NA", '"', ",", "\t", "\n", "\r\n", " ", "é", "#", "\u2028"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(30_000)]
    file = io.StringIO()
    csv.writer(file, dialect).writerows([["id", "text", "label"], *([1, t, "NA"] for t in texts)])
    corpus = read("x.tsv" if "tab" in dialect else "x.csv", file.getvalue())
    assert corpus.column("text") == texts
    assert set(corpus.column("label")) == {"NA"}


def test_tsv_without_quoting(read):
    texts = ['"Hello" she said', '"open', 'shut"', '"whole"']
    text = "sentence\tlabel\n" + "".join(f"{text}\t1\n" for text in texts)
    assert read("x.tsv", text).column("sentence") == texts


def test_headerless_tables(read):
    for name, text in [("x.csv", "a b,1\nc d,0\n"), ("x.tsv", "a b\t1\nc d\t0\n")]:
        assert read(name, text, columns=["text", "label"]).column("text") == ["a b", "c d"]
        with pytest.raises(bl.DataError, match="columns="):
            read(name, text)


def test_lists_in_the_cells_of_a_table(read):
    text = """tokens,tags\n"['a', ""it's""]","[0, 1]"\n['b' 'c'],[1 0]\n"""
    corpus = read("x.csv", text)
    assert corpus.column("tokens") == [["a", "it's"], ["b", "c"]]
    assert corpus.column("tags") == [["0", "1"], ["1", "0"]]


def test_plain_text_by_line_paragraph_and_file(read):
    text = "\ufeffOne line.\r\nAnd a second one.\r\n \r\n\r\nThe third of them.\r\n"
    lines = ["One line.", "And a second one.", "The third of them."]
    assert read("x.txt", text).column("text") == lines
    assert read("x.txt", text, unit="paragraph").column("text") == ["\n".join(lines[:2]), lines[2]]
    assert read("x.txt", text, unit="file").column("text") == [text[1:].replace("\r", "")]


GOOD = {
    ".conll": "a\tO\n\n",
    ".jsonl": '{"tokens": ["a"], "tags": ["O"]}\n',
    ".csv": '"a\nb",1\n',
    ".txt": "Some plain text here.\n",
}


@pytest.mark.parametrize(
    ("suffix", "bad", "cause"),
    [
        (".conll", b"b\n\n", "found 1"),
        (".conll", b"b\t\n\n", "empty"),
        (".conll", b"b O\n\n", "separated by tabs"),
        (".conll", b"caf\xe9\tO\n\n", "encoding="),
        (".jsonl", b'{"tokens": ["a", "b"], "tags": ["O"]}\n', "1 values for 2 words"),
        (".jsonl", b'{"tokens": ["a", null], "tags": ["O", "O"]}\n', "null"),
        (".jsonl", b'{"tokens": "a", "tags": ["O"]}\n', "give a list"),
        (".jsonl", b'{"tags": []}\n', 'no "tokens"'),
        (".jsonl", b'{"tokens": ["a"\n', "cut short"),
        (".jsonl", b"{'tokens': []}\n", "not valid JSON"),
        (".jsonl", b'{"tokens": ["\\ud83d"]}\n', "not valid JSON"),
        (".jsonl", b'{"tokens": ["caf\xe9"]}\n', "encoding="),
        (".jsonl", b'{"tokens": ' + b"[" * 100_000 + b"\n", "nested more than"),
        (".jsonl", b"7\n", "not an example"),
        (".csv", b"a,b,1\n", "found 3"),
        (".csv", b"a\n", "found 1"),
        (".csv", b'"a,1\n', "quote"),
        (".csv", b"caf\xe9,1\n", "encoding="),
        (".txt", b"caf\xe9\n", "encoding="),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_examples_are_refused_or_skipped(read, suffix, bad, cause):
    good = GOOD[suffix].encode() * 20_000
    before = (b"text,label\n" if suffix == ".csv" else b"") + good
    with pytest.raises(bl.DataError, match=cause) as caught:
        read("x" + suffix, before + bad + good)
    assert caught.value.path.endswith(suffix)
    assert caught.value.line == before.count(b"\n") + 1
    corpus = read("x" + suffix, before + bad + good, skip_malformed=True)
    assert len(corpus) == 40_000
    assert f":{caught.value.line}" in str(bl.Dataset(corpus, bl.Tokenizer.bytes()).report())


@pytest.mark.parametrize(
    ("name", "text", "options", "line", "cause"),
    [
        ("x.json", '[{"text": "a"},\n{"text": "b"}', {}, 2, "never closed"),
        ("x.json", '[{"text": "a"},\n{"text": "b"},\n', {}, 2, "never closed"),
        ("x.json", '[{"text": "a"}\n{"text": "b"}]', {}, 1, "no comma"),
        ("x.jsonl", '{"title": "a", "body": "b"}', {}, None, '"title", "body".*text='),
        ("x.jsonl", '{"question": "a", "sentence": "b"}', {}, None, "text="),
        ("x.jsonl", '{"text": "a"}', {"text": "body"}, None, 'no field "body"'),
        ("x.jsonl", '{"text": "a"}', {"words": "text"}, 1, "text="),
        ("x.csv", "text,text\na,b\n", {}, 1, "two columns"),
        ("x.conll", "a\tO\nb\tO\rc\tO\n", {}, 2, "carriage return"),
        ("x.iob2", "1\ta\n2\tb\n1\tc\n", {"columns": ["id", "form"]}, 3, "restart"),
        ("x.conll", "a\tO\n#oslo\nb\tO\n", {}, 2, "found 1"),
        ("x.txt", "B-LOC\tOslo\nO\tis\n", {}, 1, "columns="),
        ("x.conll", "1\tOslo\n2\tis\n3\tfar\n", {}, 1, "columns="),
        ("x.txt", "Oslo NNP B-NP B-LOC\nis VBZ B-VP O\n", {}, 1, "4 columns.*columns="),
        ("x.tsv", '"Oslo"\t"B-LOC"\n\n"is"\t"O"\n', {}, 1, "quotes"),
        ("x.dat", "Some text.\n", {}, None, "format="),
    ],
)
def test_messages_name_the_cause(read, name, text, options, line, cause):
    with pytest.raises(bl.DataError, match=cause) as caught:
        read(name, text, **options)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.csv", "text,label\na,1\nb,\n"),
        ("x.jsonl", '\n{"text": "a", "label": 1}\n{"text": "b", "label": null}'),
    ],
)
def test_a_missing_label_is_an_error_once_it_is_used(read, name, text):
    corpus = read(name, text)
    with pytest.raises(bl.DataError, match="label") as caught:
        bl.Labels.fit(corpus, "label")
    assert caught.value.line == 3


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("latin-1", "café"),
        ("cp1252", "“€”"),
        ("iso-8859-2", "żółć"),
        ("koi8-r", "слово"),
        ("mac-roman", "café"),
        ("cp932", "日本語"),
        ("gbk", "中文"),
        ("euc-kr", "한국어"),
        ("utf-16", "é😀"),
        ("utf-16-be", "é😀"),
        ("utf-32", "é😀"),
    ],
)
def test_encodings(read, encoding, word):
    text = f"text,label\r\n{word},1\r\n".encode(encoding)
    with pytest.raises(bl.DataError, match="encoding="):
        read("x.csv", text)
    assert read("x.csv", text, encoding=encoding).column("text") == [word]


def test_bytes_that_the_encoding_lacks_are_refused(read):
    with pytest.raises(bl.DataError, match="cp1252") as caught:
        read("x.txt", b"fine\n\x81\n", encoding="cp1252")
    assert caught.value.line == 2


def test_globs_folders_and_compression(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "a[1].jsonl").write_text('{"text": "one"}')
    (tmp_path / "b" / "c.jsonl.gz").write_bytes(gzip.compress(b'{"text": "two"}\n'))
    (tmp_path / "b" / "empty.jsonl").touch()
    for other in ("README.md", "._a.jsonl", "picture.png"):
        (tmp_path / other).write_text("not data")
    for source in (tmp_path, f"{tmp_path}/**/*.jsonl*", [tmp_path / "a[1].jsonl", tmp_path / "b"]):
        assert bl.read(source).column("text") == ["one", "two"]
    with pytest.raises(FileNotFoundError):
        bl.read(tmp_path / "*.csv")
    (tmp_path / "d.csv").write_text("text\nthree\n")
    with pytest.raises(bl.DataError, match="each kind by itself"):
        bl.read(tmp_path)


@pytest.mark.parametrize("name", ["x.conll", "x.jsonl", "x.json", "x.csv", "x.tsv", "x.txt"])
def test_empty_files_have_no_examples(read, name):
    assert len(bl.Dataset(read(name, "\n"), bl.Tokenizer.bytes())) == 0


def test_corpora_and_streams_pickle(read):
    text = 'text,label\n"a ""b""",1\n'
    assert pickle.loads(pickle.dumps(read("x.csv", text))).column("text") == ['a "b"']
    stream = pickle.loads(pickle.dumps(read("x.csv", text, stream=True)))
    assert (stream.fields, stream.format) == (["text", "label"], "csv")
    assert bl.read(stream) is stream
    with pytest.raises(TypeError):
        len(stream)


@pytest.mark.parametrize(
    ("name", "field"), [("dev.conllu", "upos"), ("ner.conll", "tag"), ("topics.csv", "topic")]
)
def test_lines_may_end_with_a_carriage_return_alone(write, tmp_path, name, field):
    def written(path):
        dataset = bl.Dataset(path, bl.Tokenizer.bytes(), bl.Labels.fit(path, field))
        predictions = bl.Predictions(dataset)
        for batch in bl.Loader(dataset, 4):
            predictions.add(batch, batch["labels"])
        predictions.write(tmp_path / f"out-{name}")
        return (tmp_path / f"out-{name}").read_bytes()

    text = (SAMPLE / name).read_bytes().replace(b"\n", b"\r")
    assert written(write(text, name)) == written(SAMPLE / name).replace(b"\n", b"\r")


def test_line_ends_that_change_late_in_a_file_are_refused(write):
    with pytest.raises(bl.DataError, match="others with a line feed"):
        bl.read(write("a line\r" * 20_000 + "another\n", "x.txt"))


def test_an_empty_name_is_not_passed_over():
    with pytest.raises(ValueError, match="empty name"):
        bl.read({"a": ["x"], "b": ["y"]}, text=("a", ""))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_whose_name_is_not_utf8_can_be_read_once_it_is_open(write):
    path = write("Some words here.\n", os.fsdecode(b"caf\xe9.txt"))
    for source in path, path.parent:
        with pytest.raises(ValueError, match="not UTF-8; rename"):
            bl.read(source)
    with open(path, "rb") as file:
        assert bl.read(file).column("text") == ["Some words here."]


def test_a_pipe_of_lines_may_be_compressed():
    command = [sys.executable, "-m", "batchloom", "tokenize", "-t", "bytes"]
    plain = subprocess.check_output(command, input=b"ab\n")
    assert plain.strip()
    assert subprocess.check_output(command, input=gzip.compress(b"ab\n")) == plain
