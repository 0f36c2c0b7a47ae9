"""How objects show themselves, as HTML and as text."""

import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import SAMPLE, conllu, run_python

import batchloom as bl

SVG = "{http://www.w3.org/2000/svg}"
TAGS = {"div", "b", "span", "table", "tr", "td", "th", "svg", "g", "rect", "path", "text"}
HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=a>',
    "</text></svg>&amp;",
    "\x1b[2J\x07\x9b",
    "a\u202egnp.exe",
]


def parsed(thing):
    """Its HTML, which is also well-formed XML."""
    return ElementTree.fromstring(thing._repr_html_().replace("&ensp;", " "))


def drawn(thing):
    """Each text of the drawings, with its place."""
    texts = parsed(thing).iter(f"{SVG}text")
    return [(text.text, float(text.get("x")), float(text.get("y"))) for text in texts]


def row_of(example, name):
    """One row of the text form, over all its lines."""
    return " ".join(re.findall(rf"(?m)^  {name}\b(.*)", str(example))).split()


def everything(corpus, tokenizer, labels, **options):
    dataset = bl.Dataset(corpus, tokenizer, labels, **options)
    predictions = bl.Predictions(dataset)
    for batch in bl.Loader(dataset, 512):
        predictions.add(batch, {name: batch[name] for name in labels})
    scores = predictions.score(per_class=True)
    return [corpus, labels, dataset, dataset[0], dataset.report(), batch, scores]


def test_users_text_stays_text(write, sample):
    record = {"tokens": HOSTILE * 4, HOSTILE[0]: HOSTILE * 4}
    corpus = bl.read(write(json.dumps(record), "<img src=x>\x1b.jsonl"))
    labels = bl.Labels.fit(corpus, **{"<i>\x1b": HOSTILE[0]})
    for thing in everything(corpus, sample.tokenizer, labels, max_length=32):
        elements = list(parsed(thing).iter())
        assert {element.tag.removeprefix(SVG) for element in elements} <= TAGS
        assert not [name for e in elements for name in e.attrib if name.startswith("on")]
        assert "&lt;" in thing._repr_html_()
        for shown in str(thing), thing._repr_html_():
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown)


def test_huge_data_shows_small():
    words = [["w" * 5000, *map(str, range(3000))]] + [[str(i)] * 30 for i in range(5000)]
    corpus = bl.Corpus.from_words(words).with_column("tag", words)
    labels = bl.Labels.fit(corpus, "tag")
    for thing in everything(corpus, bl.Tokenizer.bytes(), labels, max_words=20):
        assert len(thing._repr_html_()) < 100_000
        assert len(str(thing)) < 10_000


def test_the_products_own_text_is_ascii_and_its_colours_are_the_themes(sample):
    for thing in everything(sample.corpus, sample.tokenizer, sample.labels):
        assert str(thing).isascii()
        assert not re.search(r"[;\"]color:(?!inherit)|black|white", thing._repr_html_())


def test_a_corpus_shows_its_size_and_first_examples():
    text = str(bl.read(SAMPLE / "train.conllu"))
    assert text.startswith("Corpus: 16 examples, 108 words")
    assert re.search(r"train.conllu:3\n  form +The +weaver .*\n  lemma +the +weaver ", text)


def test_a_dataset_shows_lengths_labels_unknowns_and_notes(write, sample):
    long = [f"{n}|loom|NOUN|0" for n in range(1, 9)]
    path = write(conllu("1|the|DET|0", "2|☃|NOUN|0", "", *long, ""))
    dataset = bl.Dataset(path, sample.tokenizer, sample.labels, max_length=8, overlap=2)
    text = str(dataset)
    assert "2 examples in 3 rows: 10 words, 18 pieces, 1 of them unknown (5.6%)" in text
    assert re.findall(r"(?m)^  (\d) +([1-9])  #", text) == [("4", "1"), ("6", "1"), ("8", "1")]
    assert re.search(r"NOUN +9 +90.0%.*\n  DET +1 +10.0%", text)
    assert re.search(rf"☃ +1  {re.escape(str(path))}:2", text)
    assert f"split: 1\n  {path}:4: " in text
    places = {text: x for text, x, _ in drawn(dataset)}
    assert places["7"] < places["limit 8"] < places["8"]
    widths = re.findall(r"width:(\w+)px;height:10px", dataset._repr_html_())
    assert widths[:3] == ["140", "16", "0"]


def test_an_example_shows_words_over_pieces_over_labels(sample):
    places = {text: (x, y) for text, x, y in reversed(drawn(sample[0]))}
    word, first, second, label = (places[text] for text in ["weaver", "weav", "##er", "NOUN"])
    assert word[1] < first[1] == second[1] < label[1]
    assert label[0] == first[0] < word[0] < second[0]
    lines = str(sample[0]).splitlines()[2:6]
    assert (
        len(
            {
                line.index(t)
                for line, t in zip(lines, ["weaver", "weav", "147", "NOUN"], strict=True)
            }
        )
        == 1
    )


@pytest.mark.parametrize(("words", "direction"), [("a b c", "ltr"), ("א ב ג", "rtl")])
def test_arcs_join_words_to_their_heads_in_either_direction(write, words, direction):
    a, b, c = words.split()
    path = write(conllu(f"1|{a}|X|3", f"2|{b}|X|1", f"3|{c}|X|0", ""))
    example = bl.Dataset(path, bl.Tokenizer.bytes(), bl.Labels.fit(path, bl.encoders.Heads()))[0]
    xs = [x for text, x, _ in drawn(example) if text in (a, b, c)]
    assert xs == sorted(xs, reverse=direction == "rtl")
    assert parsed(example).find(f".//div[@dir='{direction}']/{SVG}svg") is not None
    arcs = re.findall(r'"M([\d.]+) \d+V\d+q[^H]*H([\d.]+)', example._repr_html_())
    nearest = [[int(np.argmin(np.abs(np.array(xs) - float(x)))) + 1 for x in arc] for arc in arcs]
    assert nearest == [[1, 3], [2, 1]]
    assert row_of(example, "head") == ["3", "1", "0"]


def test_latin_pieces_keep_their_order_in_a_hebrew_line():
    tokenizer = bl.Tokenizer.load(SAMPLE / "tokenizer")
    example = bl.Dataset(bl.Corpus.from_words([["שלום", "a.b", ")"]]), tokenizer)[0]
    places = {text: x for text, x, _ in drawn(example)}
    assert places["a"] < places["."] < places["b"] < places["שלום"]
    turned = {text.text for text in parsed(example).iter(f"{SVG}text") if text.get("direction")}
    assert {"שלום", ")"} <= turned
    assert "." not in turned


def test_windows_of_raw_text_show_their_own_words(sample):
    corpus = bl.Corpus.from_texts(["Wool.", "The weaver repaired the old loom"])
    corpus = corpus.with_column("spans", [[], [(24, 32, "TOOL")]])
    labels = bl.Labels.fit(corpus, "spans")
    dataset = bl.Dataset(corpus, sample.tokenizer, labels, max_length=7, overlap=2)
    assert row_of(dataset[1], "word") == ["The", "weaver", "repaired"]
    assert row_of(dataset[2], "word") == ["repaired", "the", "old", "loom"]
    assert row_of(dataset[2], "labels") == ["O", "B-TOOL", "I-TOOL"]


def test_a_pair_shows_both_texts_and_its_labels(sample):
    table = {"a": ["The weaver"], "b": ["A ☃"], "same": ["no"], "score": [0.5]}
    corpus = bl.read(table, text=("a", "b"))
    labels = bl.Labels.fit(corpus, same="same", score=bl.encoders.Number("score"))
    dataset = bl.Dataset(corpus, sample.tokenizer, labels)
    assert row_of(dataset[0], "word") == ["The", "weaver", "A", "☃"]
    assert (row_of(dataset[0], "same"), row_of(dataset[0], "score")) == (["no"], ["0.5"])
    assert re.search(r"☃ +1  row 1", str(dataset))


def test_every_kind_of_dataset_shows(sample, tmp_path):
    sample.save(tmp_path)
    loaded, plain = bl.Dataset.load(tmp_path), bl.Tokenizer.bytes()
    assert row_of(loaded[0], "labels") == row_of(sample[0], "labels")
    assert str(loaded) == str(sample)
    packed = bl.Dataset(sample.corpus, plain, max_length=8, pack="joined")
    assert row_of(packed[1], "id") == list(map(str, packed[1]["input_ids"]))
    stream = bl.Dataset(bl.read(SAMPLE / "dev.conllu", stream=True), plain)
    nothing, blank = bl.Corpus.from_words([]), bl.Dataset(bl.Corpus.from_texts([""]), plain)
    for thing in packed, stream, nothing, bl.Dataset(nothing, plain), blank, blank[0], bl.Batch():
        assert parsed(thing).find("div/b").text == type(thing).__name__ == str(thing).split(":")[0]


@pytest.mark.parametrize("tensors", ["np", "pt"])
def test_a_batch_shows_its_padding(tensors):
    dataset = bl.Dataset(bl.Corpus.from_texts(["abcd", "a"]), bl.Tokenizer.bytes())
    right, left = (bl.Loader(dataset, 2, tensors=tensors, pad_left=p).peek() for p in (False, True))
    assert str(right).startswith("Batch: 2 rows of 4 pieces, 37.5% padding")
    assert str(right).endswith("####  4\n  #...  1")
    assert str(left).endswith("####  4\n  ...#  1")
    filled = [box.get("width") for box in parsed(right).iter(f"{SVG}rect") if box.get("fill")]
    assert filled == ["56.0", "14.0"]


def test_scores_print_as_a_table_and_stay_a_dict(sample):
    import torch

    scores = everything(sample.corpus, sample.tokenizer, sample.labels)[-1]
    assert re.search(r"labels +accuracy +1.0000", str(scores))
    assert re.search(r"DET +1.0000 +1.0000 +1.0000 +\d+", str(scores))
    assert json.loads(json.dumps(scores)) == scores
    torch.save({"scores": scores}, checkpoint := io.BytesIO())
    assert torch.load(io.BytesIO(checkpoint.getvalue()), weights_only=True)["scores"] == scores
    scores["epoch"] = 3
    assert re.search(r"epoch +3", str(scores))


def test_importing_loads_no_display():
    code = (
        "import sys, batchloom; print([m for m in sys.modules if '_display' in m or m == 'tqdm'])"
    )
    assert run_python(code) == "[]\n"


def test_the_tour_runs_and_shows_every_kind():
    import nbclient
    import nbformat

    notebook = nbformat.read(SAMPLE.parent / "tour.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=SAMPLE.parent)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    kinds = ["Corpus", "Labels", "Dataset", "Example", "Example", "Report", "Batch", "Scores"]
    assert [re.search("<b>(.*?)</b>", data["text/html"])[1] for data in shown] == kinds
    assert [data["text/plain"].split(":")[0] for data in shown] == kinds
    assert not [output for output in outputs if output.get("name") == "stderr"]
