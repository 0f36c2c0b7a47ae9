"""Span tags on words, and character spans on raw text."""

import json

import datasets
import numpy as np
import pytest
from helpers import BERT
from label_support import BYTES, by_word, feed_gold, predict_names, words
from seqeval.metrics import accuracy_score, classification_report

import batchloom as bl
from batchloom.encoders import Column, Spans, Tags

SENTENCE = "Oslo Bergen and Ana Maria Silva"
SCHEMES = {
    "IOB1": "I-LOC B-LOC O I-PER I-PER I-PER",
    "IOB2": "B-LOC B-LOC O B-PER I-PER I-PER",
    "BIOES": "S-LOC S-LOC O B-PER I-PER E-PER",
    "BILOU": "U-LOC U-LOC O B-PER I-PER L-PER",
}


@pytest.fixture(scope="module")
def bert(hub):
    return bl.Tokenizer.load(hub(BERT))


def encode(corpus, spec="ner", tokenizer=BYTES, **options):
    return bl.Dataset(corpus, tokenizer, bl.Labels.fit(corpus, spec), **options)


def text_with(text, *spans):
    return bl.Corpus.from_texts([text]).with_column("ner", [list(spans)])


@pytest.mark.parametrize("trained", [None, *SCHEMES])
@pytest.mark.parametrize("source", SCHEMES)
def test_any_scheme_is_read_converted_and_given_back(source, trained):
    dataset = encode(words([SENTENCE], ner=[SCHEMES[source]]), Tags("ner", scheme=trained))
    tags = SCHEMES[trained or "IOB2"].split()
    assert dataset.labels["labels"].scheme == source
    assert dataset.labels.classes == ["O", *sorted(set(tags) - {"O"})]
    assert by_word(dataset) == [tags]
    assert dataset.report().counts == ({} if source == (trained or "IOB2") else {"converted": 1})

    unlabelled = bl.Dataset(words([SENTENCE]), BYTES, dataset.labels, annotated=False)
    for predictions in feed_gold(dataset), feed_gold(dataset, unlabelled):
        assert predictions[0] == {"labels": SCHEMES[source].split()}
        assert predictions.spans(0) == [(0, 1, "LOC"), (1, 2, "LOC"), (3, 6, "PER")]


def test_a_field_name_means_tags_only_if_it_holds_them():
    assert encode(words(["a b"], ner=["I-X O"])).labels.classes == ["O", "B-X"]
    assert encode(words(["a b"], ner=["I-X NN"])).labels.classes == ["I-X", "NN"]
    assert encode(words(["a b"], ner=["I-X O"]), Column("ner")).labels.classes == ["I-X", "O"]


def test_a_models_classes_keep_their_order_and_scheme():
    labels = bl.Labels.from_classes("ner", ["S-LOC", "O", "E-PER", "I-PER", "B-PER"])
    dataset = bl.Dataset(words([SENTENCE], ner=[SCHEMES["IOB1"]]), BYTES, labels)
    assert [i for i in dataset[0]["labels"] if i >= 0] == [0, 0, 1, 4, 3, 2]
    assert feed_gold(dataset)[0]["labels"] == SCHEMES["IOB1"].split()


def test_numbered_tags_get_names_from_a_mapping_or_a_class_label():
    numbers, names = [[2, 0, 1]], ["I-PER", "O", "B-PER", "B-LOC"]
    corpus = words(["a b c"]).with_column("ner", numbers)
    dataset = encode(corpus, Tags("ner", mapping=dict(enumerate(names))))
    assert by_word(dataset) == [["B-PER", "I-PER", "O"]]
    assert feed_gold(dataset).score()["labels"]["f1"] == 1

    table = datasets.Dataset.from_dict({"tokens": [["a", "b", "c"]], "ner": numbers})
    dataset = encode(table.cast_column("ner", datasets.Sequence(datasets.ClassLabel(names=names))))
    assert dataset.labels.classes == names
    assert dataset[0]["labels"].tolist() == numbers[0]


def test_a_declared_scheme_is_checked_and_a_detected_one_repaired():
    corpus = words(["a b c", "d e"], ner=["B-X O B-Y", "O I-X"])
    [note] = encode(corpus).report().notes
    assert (note.kind, note.line) == ("repaired", 2)
    assert by_word(encode(corpus))[1] == ["O", "B-X"]
    with pytest.raises(bl.DataError, match=r'row 2: .*"I-X" is not valid IOB2'):
        encode(corpus, Tags("ner", source_scheme="iob2"))
    with pytest.raises(bl.DataError, match="not valid BIOES"):
        encode(words(["a"], ner=["U-X"]), Tags("ner", source_scheme="BIOES"))


def test_later_pieces_continue_an_entity(bert):
    corpus = words(["met Kowalczyk"], ner=["O B-PER"])
    assert encode(corpus, tokenizer=bert)[0]["labels"].tolist() == [-100, 0, 1, *[-100] * 4]
    dataset = encode(corpus, Tags("ner", every_piece=True), bert)
    assert dataset.labels.classes == ["O", "B-PER", "I-PER"]
    assert dataset[0]["labels"].tolist() == [-100, 0, 1, 2, 2, 2, -100]
    assert feed_gold(dataset).spans(0) == [(1, 2, "PER")]


def test_merged_types_stay_separate_entities():
    corpus = words(["a b c"], ner=["I-LOC I-ORG I-MISC"])
    dataset = encode(corpus, Tags("ner", mapping={"LOC": "X", "ORG": "X", "MISC": "O"}))
    assert by_word(dataset) == [["B-X", "B-X", "O"]]
    assert set(feed_gold(dataset).score()["labels"].values()) == {1}


def test_invalid_predicted_tags_are_repaired_and_counted():
    dataset = encode(words(["a b c d"], ner=["B-PER I-PER O B-LOC"]))
    predictions = predict_names(dataset, "O I-PER B-LOC I-PER")
    assert predictions[0]["labels"] == ["O", "B-PER", "B-LOC", "B-PER"]
    assert predictions.repairs == {"labels": 2}


def test_an_entity_survives_a_split():
    dataset = encode(words([SENTENCE], ner=[SCHEMES["BIOES"]]), max_words=2)
    assert len(dataset) == 3
    assert feed_gold(dataset).spans(0)[-1] == (3, 6, "PER")


@pytest.mark.parametrize(
    ("name", "columns", "scheme"),
    [
        ("wnut17-dev.conll", None, "IOB2"),
        ("wikigold.conll.txt", None, "IOB1"),
        ("ncbi-disease-test.iobes.tsv", None, "BIOES"),
        ("germeval2014-dev.tsv", ["id", "form", "tag", "nested"], "IOB2"),
    ],
)
def test_scores_equal_seqevals(data, tmp_path, name, columns, scheme):
    source = data / "ner" / name
    corpus = bl.read(source, columns=columns)
    gold, dataset = corpus.column("tag"), encode(corpus, "tag", max_words=20)
    assert dataset.labels["labels"].scheme == scheme
    feed_gold(dataset).write(tmp_path / name)
    assert (tmp_path / name).read_bytes() == source.read_bytes()

    predictions, random = bl.Predictions(dataset), np.random.default_rng(0)
    for batch in bl.Loader(dataset, batch_size=64, shuffle=True):
        noise = random.integers(len(dataset.labels.classes), size=batch["labels"].shape)
        predictions.add(batch, np.where(random.random(noise.shape) < 0.1, noise, batch["labels"]))
    tags = [example["labels"] for example in predictions]
    report = classification_report(gold, tags, output_dict=True, zero_division=0)
    report = {k: {m.removesuffix("-score"): v for m, v in s.items()} for k, s in report.items()}
    score = predictions.score(per_class=True)["labels"]
    for kind, metrics in score.pop("classes").items():
        assert metrics == pytest.approx(report.pop(kind))
    assert set(report) == {"micro avg", "macro avg", "weighted avg"}
    del report["micro avg"]["support"]
    assert score == pytest.approx({**report["micro avg"], "accuracy": accuracy_score(gold, tags)})


def test_a_span_inside_a_piece(bert):
    corpus = text_with("Two Germans left", (4, 10, "NORP"))
    with pytest.raises(bl.DataError, match=r'row 1: .*"German" .*"Germans".*misaligned='):
        encode(corpus, tokenizer=bert)
    for choice, label, kind in ("expand", 1, "expanded"), ("ignore", -100, "ignored"):
        dataset = encode(corpus, Spans("ner", misaligned=choice), bert)
        assert dataset[0]["labels"].tolist() == [-100, 0, label, 0, -100]
        assert dataset.report().counts == {kind: 1}
        assert feed_gold(dataset).score()["labels"]["recall"] == 0

    contract = Spans("ner", misaligned="contract")
    assert encode(corpus, contract, bert)[0]["labels"].tolist() == [-100, 0, -100, 0, -100]
    dataset = encode(text_with("Two Germans left", (0, 10, "X")), contract, bert)
    assert dataset[0]["labels"].tolist() == [-100, 1, 0, 0, -100]
    assert dataset.report().counts == {"contracted": 1}


def test_white_space_at_a_spans_edges_is_trimmed(bert):
    predictions = feed_gold(encode(text_with("Two Germans left", (3, 12, "X")), tokenizer=bert))
    assert predictions.spans(0) == [(4, 11, "X")]
    assert predictions.score()["labels"]["f1"] == 1


@pytest.mark.parametrize(("unit", "start"), [("char", 2), ("utf16", 3), ("byte", 5)])
def test_offset_units(bert, tmp_path, unit, start):
    span = {"start": start, "end": start + 4, "label": "LOC", "text": "Oslo"}
    corpus = text_with("\U0001f600 Oslo now", span)
    predictions = feed_gold(encode(corpus, Spans("ner", unit=unit), bert))
    assert predictions[0] == {"labels": [(2, 6, "LOC")]}
    predictions.write(tmp_path / "out.jsonl")
    [written] = json.loads((tmp_path / "out.jsonl").read_text(encoding="utf-8"))["ner"]
    assert (written["start"], written["end"]) == (start, start + 4)
    if unit != "char":
        with pytest.raises(bl.DataError, match=r'its own text is "Oslo".*unit='):
            encode(corpus)


@pytest.mark.parametrize(
    ("span", "message"),
    [((0, 9), "not a range within"), ((1, 4), "inside a character"), ((2, 3), "no visible")],
)
def test_impossible_spans(span, message):
    with pytest.raises(bl.DataError, match=message):
        encode(text_with("\U0001f600 Oslo", (*span, "X")), Spans("ner", unit="utf16"))


def test_overlapping_spans(bert, tmp_path):
    corpus = text_with("Bank of Oslo", (8, 12, "LOC"), (0, 12, "ORG"))
    with pytest.raises(bl.DataError, match=r'"ORG" "Bank of Oslo".*"LOC" "Oslo".*overlap'):
        encode(corpus, tokenizer=bert)
    dataset = encode(corpus, Spans("ner", overlapping="longest"), bert)
    assert by_word(dataset) == [["B-ORG", "I-ORG", "I-ORG"]]
    assert dataset.report().counts == {"overlapping": 1}
    assert feed_gold(dataset).score()["labels"] == {"precision": 1, "recall": 0.5, "f1": 2 / 3}

    layers = {"a": Spans("ner", mapping={"LOC": "O"}), "b": Spans("ner", mapping={"ORG": "O"})}
    predictions = feed_gold(bl.Dataset(corpus, bert, bl.Labels.fit(corpus, **layers)))
    assert predictions.spans(0, "b") == [(8, 12, "LOC")]
    predictions.write(tmp_path / "out.jsonl")
    assert len(json.loads((tmp_path / "out.jsonl").read_text())["ner"]) == 2


def test_an_unseen_type_of_span():
    train, dev = text_with("a", (0, 1, "X")), text_with("a b", (2, 3, "Y"))
    with pytest.raises(bl.DataError, match=r'"B-Y" \(line 1\)'):
        bl.Dataset(dev, BYTES, bl.Labels.fit(train, "ner"))
    dataset = bl.Dataset(dev, BYTES, bl.Labels.fit(train, Spans("ner", unknown=True)))
    assert by_word(dataset) == [["O", "O", "<unknown>"]]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("model", [BERT, "openai-community/gpt2", "FacebookAI/xlm-roberta-base"])
def test_real_spans_come_back_through_windows(data, hub, model, scheme):
    lines = (data / "ner/fashion_brands_eval.head.jsonl").read_text(encoding="utf-8").split("\n")
    records = [json.loads(line) for line in lines if line]
    spans = [sorted((s["start"], s["end"], s["label"]) for s in r["spans"]) for r in records]
    corpus = bl.Corpus.from_texts(r["text"] for r in records).with_column("ner", spans)
    spec = Spans("ner", misaligned="ignore", scheme=scheme)
    tokenizer = bl.Tokenizer.load(hub(model))
    if tokenizer.pad_id is None:
        tokenizer = bl.Tokenizer.load(tokenizer, pad_token="<|endoftext|>")
    dataset = encode(corpus, spec, tokenizer, max_length=12, overlap=3)
    unlabelled = bl.Dataset(
        corpus, tokenizer, dataset.labels, max_length=12, overlap=3, annotated=False
    )
    predictions = feed_gold(dataset, unlabelled, pad_left=True)
    lost = [i + 1 for i, row in enumerate(spans) for s in row if s not in predictions.spans(i)]
    assert lost == [note.line for note in dataset.report().notes if note.kind == "ignored"]
    assert len(lost) < sum(map(len, spans)) / 20
    assert predictions.score()["labels"]["precision"] == 1


def test_a_tagger_of_words_finds_character_spans_in_raw_text(bert):
    labels = bl.Labels.fit(words(["Ana Kowalczyk left"], ner=["B-PER I-PER O"]), "ner")
    texts = bl.Corpus.from_texts(["", "Hi, Ana  Kowalczyk!"])
    dataset = bl.Dataset(texts, bert, labels, annotated=False)
    ids = [[0] * 10, [0, 0, 0, 1, 2, 0, 1, 0, 0, 0]]
    assert list(bl.Predictions.from_output(dataset, ids)) == [
        {"labels": []},
        {"labels": [(4, 18, "PER")]},
    ]
