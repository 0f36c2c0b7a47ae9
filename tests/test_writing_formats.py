"""Predictions go back into every format, and change nothing else."""

import gzip
import json
import os

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from helpers import SAMPLE

import batchloom as bl


def predict(corpus, labels, relabel=None):
    """Predictions of the gold labels, or of `relabel` for every word or example."""
    dataset = bl.Dataset(corpus, bl.Tokenizer.bytes(), labels, annotated=relabel is None)
    predictions = bl.Predictions(dataset)
    for batch in bl.Loader(dataset, batch_size=16, shuffle=True):
        if relabel is None:
            predictions.add(batch, batch["labels"])
        else:
            shape = batch["input_ids" if relabel.startswith("B-") else "attention_mask"]
            ids = shape * 0 + labels.label2id[relabel]
            predictions.add(batch, ids if relabel.startswith("B-") else ids[:, 0])
    return predictions


def tags(name):
    return bl.Labels.fit({"tokens": [["a", "b"]], name: [["O", "B-X"]]}, name)


def topics(*classes):
    return bl.Labels.fit({"text": classes, "label": classes}, "label")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("germeval2014-dev.tsv", ["id", "form", "tag", "inner"]),
        ("uner-en_ewt-ud-dev.iob2", ["id", "form", "tag", "extra", "annotator"]),
        ("ncbi-disease-test.iobes.tsv", None),
        ("wikigold.conll.txt", None),
        ("wnut17-train.conll", None),
    ],
)
def test_gold_tags_reproduce_real_files(data, tmp_path, name, columns):
    corpus = bl.read(data / "ner" / name, columns=columns)
    predict(corpus, bl.Labels.fit(corpus, "tag")).write(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (data / "ner" / name).read_bytes()


def test_gold_spans_reproduce_a_real_file(data, tmp_path):
    path = data / "ner" / "fashion_brands_eval.head.jsonl"
    predict(path, bl.Labels.fit(path, bl.encoders.Spans("spans"))).write(tmp_path / "x.jsonl")
    assert (tmp_path / "x.jsonl").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "x.conll",
            "\ufeff-DOCSTART- O\r\n\r\n#a   O \r\nb B-Y\r\n\r\nbad O O\r\n#c O\r\n\r\nd O",
            "\ufeff-DOCSTART- O\r\n\r\n#a   B-X \r\nb B-X\r\n\r\nbad _ O\r\n#c _\r\n\r\nd B-X",
        ),
        ("x.conll", "# id = 1\na\n#b\n\nc\n", "# id = 1\na\tB-X\n#b\tB-X\n\nc\tB-X\n"),
        ("x.tsv", "word\tpos\na\tDT\n\nb\tNN\n", "word\tpos\ttag\na\tDT\tB-X\n\nb\tNN\tB-X\n"),
        (
            "x.jsonl",
            '{"tag":["O"] ,"tokens":["\\u00e9"]}\r\n\n{"tokens":[null],"tag":["O"]}\n',
            '{"tag":["B-X"] ,"tokens":["\\u00e9"]}\r\n\n{"tokens":[null],"tag":null}\n',
        ),
        ("x.json", '[\n {"words": ["a"]\n }\n]', '[\n {"words": ["a"], "tag": ["B-X"]\n }\n]'),
    ],
)
def test_tags(tmp_path, name, text, expected):
    (tmp_path / name).write_bytes(text.encode())
    corpus = bl.read(tmp_path / name, skip_malformed=True)
    predict(corpus, tags("tag"), "B-X").write(tmp_path / f"out.{name}")
    assert (tmp_path / f"out.{name}").read_bytes().decode() == expected


@pytest.mark.parametrize(
    ("name", "text", "label", "expected"),
    [
        (
            "x.csv",
            'Title\r\ntext;label\r\n"a\r\n""b";x\r\n;\r\nc;x;\r\nbad',
            "y;z",
            'Title\r\ntext;label;predicted_label\r\n"a\r\n""b";x;"y;z"\r\n;\r\nc;x;"y;z";\r\nbad',
        ),
        ("x.csv", "text\na\n", "=1+1", "text,label\na,'=1+1\n"),
        ("x.csv", "text,predicted_label,label\na,x,x", "-1", "text,predicted_label,label\na,-1,x"),
        ("x.tsv", "text\tid\na b\t1\n", "y", "text\tid\tlabel\na b\t1\ty\n"),
        ("x.jsonl", '{"text":"a","label":0}', "1", '{"text":"a","label":1}'),
        ("x.jsonl", '{"text":"a","label":"0"}', "1", '{"text":"a","label":"1"}'),
        ("x.jsonl", '{"text":"a","label":["x"]}', "y", '{"text":"a","label":["y"]}'),
        ("x.json", '["a"]', "y", '[{"text": "a", "label": "y"}]'),
        ("x.txt", "Some words here.\n", "y", '{"text": "Some words here.", "label": "y"}\n'),
    ],
)
def test_labels_of_whole_examples(tmp_path, name, text, label, expected):
    (tmp_path / name).write_bytes(text.encode())
    corpus = bl.read(tmp_path / name, skip_malformed=True)
    predict(corpus, topics(label, "7"), label).write(tmp_path / f"out.{name}")
    assert (tmp_path / f"out.{name}").read_bytes().decode() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_the_encoding_is_kept(tmp_path, encoding):
    (tmp_path / "x.csv").write_bytes("text\ncafé\n".encode(encoding))
    corpus = bl.read(tmp_path / "x.csv", encoding=encoding)
    predict(corpus, topics("é", "語"), "é").write(tmp_path / "y.csv.gz")
    written = gzip.decompress((tmp_path / "y.csv.gz").read_bytes())
    assert written == "text,label\ncafé,é\n".encode(encoding)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "x.csv").write_text("text\na\n")
    (tmp_path / "y.csv").write_text("old")
    predictions = predict(bl.read(tmp_path / "x.csv", encoding="latin-1"), topics("語", "x"), "語")
    with pytest.raises(bl.DataError, match="lacks"):
        predictions.write(tmp_path / "y.csv")
    assert (tmp_path / "y.csv").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["x.csv", "y.csv"]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".conll", "\ufeffa\tO"),
        (".jsonl", '{"form": ["a"]}'),
        (".json", '[{"form": ["a"]}]'),
        (".csv", "form\n['a']"),
    ],
)
def test_several_files_come_out_as_one(tmp_path, suffix, text):
    for name in "12":
        (tmp_path / (name + suffix)).write_bytes(text.encode())
    predict(tmp_path, tags("tag"), "B-X").write(tmp_path / f"out{suffix}")
    assert bl.read(tmp_path / f"out{suffix}").column("tag") == [["B-X"], ["B-X"]]


@pytest.mark.parametrize(
    "suffix", ["conllu", "conll", "jsonl.zst", "json", "csv", "parquet", "arrow"]
)
def test_data_in_memory_takes_the_format_of_the_suffix(tmp_path, suffix):
    words = [["#a", "b c"], ['"']]
    predict(bl.Corpus.from_words(words), tags("tag"), "B-X").write(tmp_path / f"x.{suffix}")
    written = bl.read(tmp_path / f"x.{suffix}")
    assert (written.column("form"), written.column("tag")) == (words, [["B-X"] * 2, ["B-X"]])


def test_a_file_is_converted_if_the_suffix_says_so(tmp_path):
    corpus = bl.read(SAMPLE / "ner.conll")
    predict(corpus, bl.Labels.fit(corpus, "tag")).write(tmp_path / "x.jsonl")
    rows = map(json.loads, (tmp_path / "x.jsonl").read_text().splitlines())
    assert [row["tag"] for row in rows] == corpus.column("tag")


def test_parquet_keeps_its_columns_and_rows(tmp_path):
    table = pa.table({"text": ["a", None, "c"], "label": [0, 0, 0], "image": [b"1", b"2", b"3"]})
    pyarrow.parquet.write_table(table, tmp_path / "x.parquet")
    corpus = bl.read(tmp_path / "x.parquet", skip_malformed=True)
    assert corpus.format == "parquet"
    predict(corpus, topics("0", "1"), "1").write(tmp_path / "y.parquet")
    written = pyarrow.parquet.read_table(tmp_path / "y.parquet")
    assert written.drop_columns("predicted_label") == table
    assert written["predicted_label"].to_pylist() == ["1", None, "1"]


@pytest.mark.parametrize("name", ["x.csv", "x.feather"])
def test_the_source_is_guarded(tmp_path, name):
    def save(text):
        if name == "x.csv":
            (tmp_path / name).write_text(f"text\n{text}\n")
        else:
            pyarrow.feather.write_feather(pa.table({"text": [text]}), tmp_path / name)

    save("a")
    predictions = predict(tmp_path / name, topics("x", "y"), "y")
    (tmp_path / "link.jsonl").symlink_to(tmp_path / name)
    for path in (name, "link.jsonl"):
        with pytest.raises(ValueError, match="overwrite_source"):
            predictions.write(tmp_path / path)
    predictions.write(tmp_path / name, overwrite_source=True)
    assert bl.read(tmp_path / name).column("label") == ["y"]
    with pytest.raises(bl.DataError, match="changed"):
        predictions.write(tmp_path / f"other.{name}")
