"""Columns, features, numbers, lemmas and dependencies as labels."""

import pickle

import numpy as np
import pytest
from helpers import SAMPLE, conllu
from label_support import BYTES, by_word, feed_gold, predict_names, treebank, words

import batchloom as bl
from batchloom.encoders import (
    Column,
    EditTree,
    Feature,
    Heads,
    Number,
    RelativePOS,
    RelativePosition,
    Spans,
    Tags,
)

CAT = words(["The cat sleeps"], upos=["DET NOUN VERB"], head=["2 3 0"], deprel=["det nsubj root"])


def encode(corpus, spec, **options):
    return bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, spec), **options)


def test_a_mapping_renames_and_merges():
    corpus = words(["a b c d"], deprel=["nsubj:pass nsubj obl:tmod iobj"])
    spec = Column("deprel", subtypes=False, mapping={"iobj": "obj", "obl:tmod": "time"})
    assert by_word(encode(corpus, spec)) == [["nsubj", "nsubj", "time", "obj"]]
    dev = bl.Dataset(words(["a"], deprel=["nsubj:outer"]), BYTES, bl.Labels.fit(corpus, spec))
    assert feed_gold(dev).score() == {"labels": {"accuracy": 1}}
    with pytest.raises(TypeError, match="with_column"):
        bl.Labels.fit(corpus, Column("deprel", mapping=str.upper))


def test_every_piece_repeats_the_class():
    dataset = encode(words(["ab c"], pos=["Y X"]), Column("pos", every_piece=True))
    assert dataset[0]["labels"].tolist() == [1, 1, 0]
    assert bl.Predictions.from_output(dataset, [[0, 1, 1]])[0] == {"labels": ["X", "Y"]}


def test_a_feature_has_a_default_that_is_never_written(tmp_path):
    corpus = words(["a b c"], feats=["Case=Nom|Number=Sing Abbr=Yes|NumType=Ord _"])
    dataset = encode(corpus, Feature("Number", default="None"))
    assert by_word(dataset) == [["Sing", "None", "None"]]
    predict_names(dataset, "None Sing Sing").write(tmp_path / "out.conllu")
    written = ["Case=Nom", "Abbr=Yes|Number=Sing|NumType=Ord", "Number=Sing"]
    assert bl.read(tmp_path / "out.conllu").column("feats") == [written]


def test_a_key_in_another_case_is_not_fitted_as_absent():
    corpus = words(["a b"], feats=["Case=Nom _"])
    with pytest.raises(bl.DataError, match='no key "case", but there is "Case"'):
        bl.Labels.fit(corpus, Feature("case"))
    assert bl.Labels.fit(corpus, Feature("Mood")).classes == ["_"]


def test_a_key_without_a_value_is_refused():
    with pytest.raises(bl.DataError, match=r'row 2: .*"Gloss" has no value'):
        bl.Labels.fit(words(["a", "b"], misc=["Other", "Gloss"]), Feature("Gloss", "misc"))


def test_labels_and_numbers_for_a_sentence_come_from_comments(tmp_path):
    def sentences(*pairs):
        return "".join(conllu(f"# mood = {m}", f"# stars = {s}", "1|a|X|0", "") for m, s in pairs)

    corpus = treebank(sentences(("sad", 1), ("glad", 4.5), ("glad", 3)))
    labels = bl.Labels.fit(corpus, mood="mood", stars=Number("stars"), pos="upos")
    dataset = bl.Dataset(corpus, BYTES, labels)
    batch = bl.Loader(dataset, batch_size=3).peek()
    assert (batch["mood"].tolist(), batch["stars"].tolist()) == ([1, 0, 0], [1, 4.5, 3])

    predictions = bl.Predictions(dataset)
    predictions.add(batch, {**batch, "mood": [1, 1, 0], "stars": [[2], [4.5], [2.5]]})
    assert predictions[1] == {"mood": "sad", "stars": 4.5, "pos": ["X"]}
    score = predictions.score()
    assert score["mood"] == pytest.approx({"accuracy": 2 / 3, "macro_f1": 2 / 3})
    pearson = np.corrcoef([1, 4.5, 3], [2, 4.5, 2.5])[0, 1]
    assert score["stars"] == pytest.approx({"mse": 1.25 / 3, "mae": 0.5, "pearson": pearson})
    predictions.write(tmp_path / "out.conllu")
    expected = sentences(("sad", 2), ("sad", 4.5), ("glad", 2.5))
    assert (tmp_path / "out.conllu").read_text() == expected


def test_predicted_numbers_are_finite_floats():
    corpus = bl.Corpus.from_texts(["a", "b"]).with_column("n", [1, 2])
    dataset = bl.Dataset(corpus, BYTES, bl.Labels.fit(corpus, n=Number("n")))
    assert repr(bl.Predictions.from_output(dataset, [1, 2])[1]) == "{'n': 2.0}"
    for diverged in -np.inf, 1e300:
        with pytest.raises(bl.DataError, match=r"row 2: .* an infinite number"):
            bl.Predictions.from_output(dataset, [1, diverged])


@pytest.mark.parametrize("value", ["_", "many", "nan", "1e99", "3,5"])
def test_a_number_must_be_finite(value):
    corpus = bl.Corpus.from_texts(["a", "b"]).with_column("n", ["1", value])
    with pytest.raises(bl.DataError, match=r"row 2: .* not a finite number"):
        bl.Labels.fit(corpus, Number("n"))


@pytest.mark.parametrize(("backoff", "lemma"), [("form", "is"), ("nothing", "_")])
def test_edit_trees_carry_over_and_back_off(backoff, lemma):
    train = words(["walked ran was"], lemma=["walk run be"])
    labels = bl.Labels.fit(train, EditTree(backoff=backoff))
    [trees] = by_word(bl.Dataset(train, BYTES, labels))
    dev = bl.Dataset(words(["jumped swam is"], lemma=["jump swim be"]), BYTES, labels)
    assert dev.report().counts == {"unseen": 2}
    predictions = predict_names(dev, " ".join(trees))
    assert predictions[0] == {"labels": ["jump", "swum", lemma]}
    assert predictions.repairs == {"labels": 1}
    assert predictions.score()["labels"]["accuracy"] == 1 / 3


def test_an_unseen_value_is_wrong_even_if_unknown_is_predicted():
    labels = bl.Labels.fit(words(["a"], feats=["A=1"]), "feats")
    predictions = feed_gold(bl.Dataset(words(["a b"], feats=["A=1 A=2"]), BYTES, labels))
    assert predictions[0] == {"labels": ["A=1", "_"]}
    assert predictions.score()["labels"]["accuracy"] == 0.5


def test_dependencies_as_classes():
    assert by_word(encode(CAT, RelativePosition())) == [["det/1", "nsubj/1", "root/-3"]]
    assert by_word(encode(CAT, RelativePOS())) == [["det/NOUN/1", "nsubj/VERB/1", "root/ROOT/-1"]]


def test_relative_pos_counts_as_a_plain_search_does():
    random = np.random.default_rng(0)
    tags = [random.choice(["A", "B/C", "ROOT"], n).tolist() for n in range(1, 40)]
    heads = [random.integers(0, len(row) + 1, len(row)).tolist() for row in tags]
    corpus = bl.Corpus.from_words(tags).with_column("upos", tags).with_column("head", heads)
    corpus = corpus.with_column("deprel", [["r"] * len(row) for row in tags])

    def name(row, word, head):
        steps = row[word + 1 : head + 1].count(row[head]) - row[head:word].count(row[head])
        return f"r/{row[head]}/{steps}"

    assert by_word(encode(corpus, RelativePOS())) == [
        [name(["ROOT", *row], word, head) for word, head in enumerate(of_row, 1)]
        for row, of_row in zip(tags, heads, strict=True)
    ]


def test_heads_are_word_level():
    corpus = words(["The cat sleeps", "Hi"], head=["2 3 0", "_"], deprel=["det nsubj root", "_"])
    labels = bl.Labels.fit(corpus, arcs=Heads())
    dataset = bl.Dataset(corpus, BYTES, labels)
    batch = bl.Loader(dataset, batch_size=2, extras=["word_starts"]).peek()
    assert batch["arcs"].tolist() == [[2, 3, 0], [-100, -100, -100]]
    assert batch["arcs_relations"].tolist() == [[0, 1, 2], [-100, -100, -100]]
    assert batch["word_starts"].tolist() == [[0, 3, 6], [0, 0, 0]]
    assert dataset.report().unannotated == {"arcs": 1, "arcs_relations": 1}
    with pytest.raises(bl.DataError, match='overflow="skip"'):
        bl.Dataset(corpus, BYTES, labels, max_words=2)


@pytest.mark.parametrize("spec", [Heads(), RelativePOS(), RelativePosition()])
def test_faulty_gold_trees_are_counted_with_their_lines(spec):
    rows = ["1|a|X|2", "2|b|X|1", "", "1|a|X|0", "2|b|X|0", "", "1|a|X|_", "", "1|a|X|1", ""]
    dataset = encode(treebank(conllu(*rows)), spec)
    notes = sorted((note.line, note.kind) for note in dataset.report().notes)
    assert notes == [(1, "cycle"), (5, "roots"), (9, "cycle")]
    assert [example["labels"] for example in feed_gold(dataset)] == [[0, 1], [0, 1], [None], [0]]


def test_an_unseen_relation_says_how_to_reserve_a_class():
    dev = CAT.with_column("deprel", [["det", "obj", "root"]])
    with pytest.raises(bl.DataError, match=r'"obj".*encoders.Heads\(unknown=True\)'):
        bl.Dataset(dev, BYTES, bl.Labels.fit(CAT, Heads()))


def test_all_kinds_are_saved_and_pickled(tmp_path):
    corpus = bl.read(SAMPLE / "train.conllu")
    corpus = corpus.with_column("ner", [["I-X"] * len(row) for row in corpus.column("form")])
    specs = [Column("upos", mapping={"PROPN": "NOUN"}), Feature("Number"), EditTree(), Heads()]
    specs += [RelativePOS(subtypes=False), RelativePosition(), Tags("ner", scheme="BILOU")]
    labels = bl.Labels.fit(corpus, **{spec.kind: spec for spec in specs})
    labels.save(tmp_path / "labels.json")
    for again in bl.Labels.load(tmp_path / "labels.json"), pickle.loads(pickle.dumps(labels)):
        assert again == labels
        scores = feed_gold(bl.Dataset(corpus, BYTES, again)).score()
        assert [metrics["accuracy"] for metrics in scores.values()] == [1] * len(specs)


def test_a_stream_gives_the_same_labels(data):
    path = data / "ud/en_ewt-ud-train.conllu"
    specs = {"feats": "feats", "lemma": EditTree(), "tree": RelativePOS(), "case": Feature("Case")}
    assert bl.Labels.fit(bl.read(path, stream=True), **specs) == bl.Labels.fit(path, **specs)


@pytest.mark.parametrize(
    ("old", "new"), [("-,-)", "-"), ('"labels"', "null"), ('"version": 1', '"version": "1"')]
)
def test_a_damaged_file_is_refused(tmp_path, old, new):
    path = tmp_path / "labels.json"
    bl.Labels.fit(SAMPLE / "train.conllu", EditTree()).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(bl.DataError, match="damaged"):
        bl.Labels.load(path)


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ({"a": EditTree(backoff="guess")}, "choose from form, nothing"),
        ({"a": Tags("upos", scheme="IOE")}, "choose from IOB2"),
        ({"a": Spans("upos", unit="words")}, "choose from char"),
        ({"a": Feature("Case=Nom")}, "key of a feature"),
        ({"a": Heads(), "a_relations": "upos"}, "rename one"),
        ({"a": Tags("upos")}, "not a span tag"),
        ({"a": Number("upos")}, "one number per example"),
        ({"a": Column("upos", per="example")}, "whole examples"),
        ({"a": EditTree()}, 'no field "lemma"'),
    ],
)
def test_specs_that_cannot_work(specs, message):
    with pytest.raises(ValueError, match=message):
        bl.Labels.fit(CAT, **specs)
