"""Models that were trained elsewhere, and taggers of words that are given raw text."""

import itertools

import numpy as np
import pytest
import torch
import transformers
from helpers import BERT, SAMPLE

import batchloom as bl
from batchloom.encoders import Column, Feature, Heads, RelativePOS, Spans, Tags

ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
CLASSES = ["O", *(f"{role}-{kind}" for kind in ("LOC", "ORG", "PER") for role in "BI")]
BYTES = bl.Tokenizer.bytes()


@pytest.fixture(scope="module")
def uner(data):
    """English sentences as raw text, with their entities as ranges of it."""
    [path] = data.glob("ner/*ewt*dev*")
    words = bl.read(path, columns=["id", "form", "tag", "other", "annotator"])
    texts, spans = words.column("text"), []
    for text, forms, tags in zip(texts, words.column("form"), words.column("tag"), strict=True):
        spans.append([])
        end = 0
        for form, tag in zip(forms, tags, strict=True):
            start = text.index(form, end)
            end = start + len(form)
            if tag != "O":
                spans[-1].append((spans[-1].pop()[0] if tag[0] == "I" else start, end, tag[2:]))
    return bl.Corpus.from_texts(texts).with_column("ner", spans)


def tag_perfectly(corpus, tokenizer, spec):
    """What a tagger finds that gives the right tag wherever a word starts, and O elsewhere."""
    dataset = bl.Dataset(corpus, tokenizer, bl.Labels.from_classes(spec, CLASSES), annotated=False)
    gold, predictions = corpus.column("ner"), bl.Predictions(dataset)
    for batch in bl.Loader(dataset, 64, extras=["offsets", "word_mask"]):
        ids = np.zeros_like(batch["input_ids"])
        for row, example in enumerate(dataset.sources[batch.index]):
            starts = batch["offsets"][row, :, 0]
            for start, end, kind in gold[example]:
                inside = (batch["word_mask"][row] == 1) & (start <= starts) & (starts < end)
                ids[row, inside] = CLASSES.index(f"B-{kind}") + (starts[inside] > start)
        predictions.add(batch, ids)
    return predictions


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR, "google-t5/t5-small"])
def test_a_perfect_tagger_of_words_is_perfect_on_raw_text(hub, uner, name):
    predictions = tag_perfectly(uner, bl.Tokenizer.load(hub(name)), Tags("ner"))
    assert predictions.score()["labels"]["f1"] > 0.995


@pytest.mark.parametrize(
    ("text", "entity"),
    [("我爱北京。", "北京"), ("In Paris, yes", "Paris"), ("ฉันไปกรุงเทพวันนี้", "กรุงเทพ")],
)
def test_words_are_found_where_no_space_divides_them(hub, text, entity):
    span = text.index(entity), text.index(entity) + len(entity), "LOC"
    corpus = bl.Corpus.from_texts([text]).with_column("ner", [[span]])
    assert tag_perfectly(corpus, bl.Tokenizer.load(hub(XLMR)), Tags("ner")).spans(0) == [span]


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR])
def test_raw_text_gets_the_ids_that_its_words_had_in_training(hub, name):
    live = transformers.AutoTokenizer.from_pretrained(hub(name).parent)
    live.add_tokens(["covid-19"])
    tokenizer, labels = bl.Tokenizer.load(live), bl.Labels.from_classes("ner", CLASSES)
    words = ["Kowalczyk", ",", "in", "Oslo", "(", "covid-19", ")"]
    raw, split = (
        bl.Dataset(corpus, tokenizer, labels, annotated=False)[0]["input_ids"].tolist()
        for corpus in ({"text": ["Kowalczyk, in  Oslo (covid-19)"]}, {"tokens": [words]})
    )
    assert raw == split


def test_spans_of_a_model_that_learnt_first_pieces(hub, uner):
    hub(name := "dslim/bert-base-NER", "config.json")
    model = transformers.AutoModelForTokenClassification.from_pretrained(name).eval()
    tokenizer = bl.Tokenizer.load(name)
    corpus = bl.read({field: uner.column(field)[::20] for field in uner.fields})
    found = {}
    kinds = {"tags": (Tags, {}), "word": (Spans, {}), "piece": (Spans, {"decode": "piece"})}
    for key, (kind, options) in kinds.items():
        spec = kind("ner", mapping={"MISC": "O"}, **options)
        labels = bl.Labels.from_classes(spec, model.config.id2label)
        dataset = bl.Dataset(corpus, tokenizer, labels, annotated=False)
        predictions = bl.Predictions(dataset)
        with torch.no_grad():
            for batch in bl.Loader(dataset, max_tokens=512, tensors="pt"):
                predictions.add(batch, model(**batch).logits)
        found[key] = predictions.score(per_class=True)["labels"]
        assert "MISC" not in found[key]["classes"]
    assert found["word"] == found["tags"]
    assert found["word"]["f1"] > found["piece"]["f1"] + 0.03


@pytest.mark.parametrize("name", [None, ROBERTA, XLMR])
def test_gold_tags_on_every_piece_survive_decoding_by_word(hub, name):
    tokenizer = bl.Tokenizer.load(hub(name)) if name else BYTES
    spans = [(4, 13, "PER"), (17, 29, "LOC"), (31, 35, "LOC")]
    corpus = bl.read({"text": ["Ask Kowalczyk in Žďár nad Xyz, Oslo."], "ner": [spans]})
    dataset = bl.Dataset(corpus, tokenizer, bl.Labels.from_classes(Spans("ner"), CLASSES))
    assert bl.Predictions.from_output(dataset, bl.Loader(dataset, 1).peek()).spans(0) == spans


def guess(corpus, spec, classes, ids):
    labels = bl.Labels.from_classes(spec, classes)
    dataset = bl.Dataset(corpus, BYTES, labels, annotated=False)
    return bl.Predictions.from_output(dataset, ids)


def test_a_mapping_renames_a_models_classes_too():
    words = bl.read({"tokens": [list("abc")], "ner": [["B-MISC", "B-PER", "B-ORG"]]})
    classes = ["O", "B-MISC", "B-PER", "B-ORG", "I-ORG"]
    spec = Tags("ner", mapping={"MISC": "O", "PER": "NAME", "ORG": "NAME"})
    predictions = guess(words, spec, classes, [[1, 2, 4]])
    assert predictions[0] == {"labels": ["O", "B-NAME", "B-NAME"]}
    assert predictions.score()["labels"]["f1"] == 1

    merged = {"mapping": {"A": "B", "B": "C", "D": "C"}}
    words = words.with_column("y", [list("ABD")]).with_column("feats", [["K=A", "K=B", "K=D"]])
    for spec in Column("y", **merged), Feature("K", **merged):
        predictions = guess(words, spec, ["B", "C", "D"], [[0, 1, 2]])
        assert predictions[0] == {"labels": ["B", "C", "C"]}
        assert predictions.score()["labels"]["accuracy"] == 1

    output = {"labels": [[2, 0, 2]], "labels_relations": [[0, 1, 0]]}
    trees = guess(words, Heads(subtypes=False), ["nsubj:pass", "root"], output)
    assert trees[0]["labels_relations"] == ["nsubj", "root", "nsubj"]


def test_given_classes_can_reserve_one_for_unseen_values():
    corpus = bl.read({"text": ["a", "b"], "y": ["yes", "maybe"]})
    labels = bl.Labels.from_classes(Column("y", unknown=True), ["no", "yes"])
    assert labels.classes == ["no", "yes", "<unknown>"]
    dataset = bl.Dataset(corpus, BYTES, labels)
    for logits in [[0.0, 1.0]] * 2, [[0.0, 1.0, 0.0]] * 2:
        assert bl.Predictions.from_output(dataset, logits).score()["labels"]["accuracy"] == 0.5


def test_a_mapping_from_types_to_tags_is_applied_once():
    tags = ["PER", "PER", "O", "LOC", "EMAIL"]
    corpus = bl.read({"tokens": [list("abcde")], "tag": [tags]})
    mapping = {"PER": "I-PER", "LOC": "I-LOC", "EMAIL": "I-MAIL", "MAIL": "E-mail"}
    labels = bl.Labels.fit(corpus, Tags("tag", mapping=mapping))
    assert labels.classes == ["O", "B-E-mail", "B-LOC", "B-PER", "I-PER"]
    dataset = bl.Dataset(corpus, BYTES, labels)
    predictions = bl.Predictions.from_output(dataset, bl.Loader(dataset, 1).peek())
    assert predictions.spans(0) == [(0, 2, "PER"), (3, 4, "LOC"), (4, 5, "E-mail")]
    assert predictions.score()["labels"]["f1"] == 1


def test_scores_say_when_heads_were_found_by_gold_tags(sample):
    for sets, said in ({}, True), ({"upos": "upos"}, False):
        labels = bl.Labels.fit(sample.corpus, arcs=RelativePOS(), **sets)
        dataset = bl.Dataset(sample.corpus, sample.tokenizer, labels)
        scores = bl.Predictions.from_output(dataset, bl.Loader(dataset, 99).peek()).score()
        assert ("gold_tags" in scores["arcs"], "gold_tags" in str(scores)) == (said, said)


def test_an_empty_corpus_has_no_score(sample, write):
    dataset = bl.Dataset(write(""), BYTES, bl.Labels.fit(sample.corpus, a="upos", b=Heads()))
    with pytest.raises(bl.DataError, match="no examples to score"):
        bl.Predictions(dataset).score()


def test_output_that_was_padded_on_the_left_is_aligned_or_refused(sample):
    dataset = bl.Dataset(sample.corpus, sample.tokenizer, sample.labels)
    left = bl.Loader(dataset, 99, pad_left=True).peek()
    for index in left.index, left.index.tolist():
        with pytest.raises(ValueError, match="padded on the left"):
            bl.Predictions(dataset).add(index, left["labels"])
    assert bl.Predictions.from_output(dataset, left).score()["labels"]["accuracy"] == 1

    right, predictions = bl.Loader(dataset, 99).peek(), bl.Predictions(dataset)
    with pytest.raises(ValueError, match="padded on the left"):
        predictions.add(left.index, left["labels"])
    predictions.add(right.index, right["labels"])
    assert predictions.score()["labels"]["accuracy"] == 1


@pytest.mark.parametrize("workers", [0, 1])
def test_a_trainers_output_in_another_order_or_padding_is_refused(sample, tmp_path, workers):
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8, "vocab_size": 150}
    config = transformers.BertConfig(**sizes, id2label=sample.labels.id2label)
    model = transformers.BertForTokenClassification(config)
    dataset = bl.Dataset(SAMPLE / "train.conllu", sample.tokenizer, sample.labels, annotated=False)

    def predict(collator, **options):
        options |= {"report_to": "none", "use_cpu": True, "disable_tqdm": True}
        args = transformers.TrainingArguments(tmp_path, **options)
        output = transformers.Trainer(model, args, data_collator=collator).predict(dataset)
        return list(bl.Predictions.from_output(dataset, output))

    expected, elsewhere = predict(dataset.collate), {"dataloader_num_workers": workers}
    with pytest.raises(ValueError, match="padded on the left"):
        predict(dataset.collator(pad_left=True), **elsewhere)
    with pytest.raises(ValueError, match="group_by_length"):
        predict(dataset.collator(), train_sampling_strategy="group_by_length", **elsewhere)
    assert predict(dataset.collate) == expected


def test_words_without_a_label_are_counted_on_every_piece_too():
    corpus = bl.read({"tokens": [["ab", "cd", "ef"]], "ner": [["B-X", "_", "O"]]})
    for every_piece, limit in itertools.product([False, True], [None, 4]):
        labels = bl.Labels.fit(corpus, Tags("ner", every_piece=every_piece))
        dataset = bl.Dataset(corpus, BYTES, labels, max_length=limit, overlap=2)
        assert dataset.report().unannotated == {"labels": 1}
