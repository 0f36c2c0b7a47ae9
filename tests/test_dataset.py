import random

import numpy as np
import pytest
import tokenizers
from helpers import BERT, SAMPLE, conllu

import batchloom as bl

WORDS = ["We", "met", "Ana", "Kowalczyk", "today"]


def tagged(*sentences):
    """A corpus whose label for a word is its place in the sentence, and those labels."""
    corpus = bl.Corpus.from_words(sentences).with_column("n", [range(len(s)) for s in sentences])
    return corpus, bl.Labels.fit(corpus, "n")


def encode(tokenizer, *sentences, **options):
    corpus, labels = tagged(*sentences)
    return bl.Dataset(corpus, tokenizer, labels, **options)


def labels_of(dataset):
    return [int(label) for row in dataset for label in row["labels"] if label != -100]


def whole(dataset, *extras):
    return bl.Loader(dataset, len(dataset), extras=extras).peek()


@pytest.mark.parametrize("model", [BERT, "google-bert/bert-base-multilingual-cased"])
def test_treebanks_agree_with_tokenizers(data, hub, model):
    paths = [p for p in sorted(data.glob("ud/*.conllu")) if p.name[:2] in ("de", "zh", "vi", "ko")]
    corpus = bl.read(paths)
    labels = bl.Labels.fit(corpus, "deprel")
    dataset = bl.Dataset(corpus, bl.Tokenizer.load(hub(model)), labels, max_length=None)
    reference = tokenizers.Tokenizer.from_file(str(hub(model)))
    expected = reference.encode_batch(corpus.column("form"), is_pretokenized=True)
    tags, ids = corpus.column("deprel"), labels.label2id
    for batch in bl.Loader(dataset, 64, shuffle=True, extras=["word_ids", "offsets", "lengths"]):
        for row, i in enumerate(batch.index):
            n, words = batch["lengths"][row], expected[i].word_ids
            assert batch["input_ids"][row, :n].tolist() == expected[i].ids
            assert batch["word_ids"][row, :n].tolist() == [-1 if w is None else w for w in words]
            assert list(map(tuple, batch["offsets"][row, :n].tolist())) == expected[i].offsets
            assert batch["labels"][row, :n].tolist() == [
                -100 if word in (None, last) else ids[tags[i][word]]
                for word, last in zip(words, [None, *words], strict=False)
            ]


@pytest.mark.parametrize("word", ["\u200b", "", " ", "\ufffd", "\u00ad"])
def test_a_word_with_no_pieces_keeps_its_label(bert, word):
    dataset = encode(bert, ["Hi"], ["Ana", word, "Oslo"])
    assert bert.pieces(dataset[1]["input_ids"]) == ["[CLS]", "Ana", "[UNK]", "Oslo", "[SEP]"]
    assert dataset[1]["labels"].tolist() == [-100, 0, 1, 2, -100]
    assert [(note.kind, note.line) for note in dataset.report().notes] == [("replaced", 2)]


def test_words_get_the_leading_space_and_the_models_own_padding():
    roberta = bl.Tokenizer.load("FacebookAI/roberta-base")
    batch = whole(encode(roberta, ["I", "like", "Oslo"], ["a"]), "position_ids")
    assert roberta.pieces(batch["input_ids"][0]) == ["<s>", "ĠI", "Ġlike", "ĠOslo", "</s>"]
    assert batch["input_ids"][1, 3:].tolist() == [1, 1]
    assert batch["labels"][1].tolist() == [-100, 0, -100, -100, -100]
    assert batch["position_ids"].tolist() == [[2, 3, 4, 5, 6], [2, 3, 4, 1, 1]]


def test_padding_needs_a_choice_where_the_model_has_none(hub):
    path = hub("openai-community/gpt2")
    dataset = encode(bl.Tokenizer.load(path), ["a"], ["b", "c"])
    assert len(dataset[1]["input_ids"]) == 2
    with pytest.raises(ValueError, match="pad_token"):
        bl.Loader(dataset, 2)
    chosen = bl.Tokenizer.load(path, pad_token="<|endoftext|>")
    assert whole(encode(chosen, ["a"], ["b", "c"]))["input_ids"][0, 1] == 50256


def test_special_token_text_stays_text(bert, hub):
    words = ["type", "[SEP]", "a[PAD]b"]
    assert not {0, 102} & set(encode(bert, words)[0]["input_ids"][1:-1])
    parsed = encode(bert, words, parse_special=True)
    assert {0, 102} <= set(parsed[0]["input_ids"][1:-1])
    assert whole(parsed)["attention_mask"].all()
    t5 = bl.Tokenizer.load(hub("google-t5/t5-small"))
    assert 1 not in encode(t5, ["</s>"])[0]["input_ids"][:-1]


def test_a_bare_marker_is_a_first_piece(hub):
    t5 = bl.Tokenizer.load(hub("google-t5/t5-small"))
    batch = whole(encode(t5, ["Hi", ","]), "word_ids", "word_mask", "word_starts", "word_counts")
    assert t5.pieces(batch["input_ids"][0]) == ["▁Hi", "▁", ",", "</s>"]
    assert batch["word_ids"].tolist() == [[0, 1, 1, -1]]
    assert batch["word_mask"].tolist() == [[1, 1, 0, 0]]
    assert (batch["word_starts"].tolist(), batch["word_counts"].tolist()) == ([[0, 1]], [2])


def test_a_long_example_is_split_between_words(bert):
    dataset = encode(bert, WORDS, max_length=6)
    assert [bert.pieces(row["input_ids"])[1] for row in dataset] == ["We", "Ko", "today"]
    assert labels_of(dataset) == [0, 1, 2, 3, 4]
    assert dataset.sources.tolist() == [0, 0, 0]
    assert dataset.report().counts == {"split": 1}


def test_skipping_and_truncating_are_counted(bert, write):
    path = write(conllu("1|Hi|X|0", "", *(f"{i}|{w}|X|0" for i, w in enumerate(WORDS, 1))))
    for overflow, kind, words in ("skip", "skipped", 1), ("truncate", "truncated", 4):
        report = bl.Dataset(path, bert, max_length=6, overflow=overflow).report()
        assert [(n.kind, n.path, n.line) for n in report.notes] == [(kind, str(path), 3)]
        assert report.words == words
        assert f"{path}:3" in str(report)
    with pytest.raises(bl.DataError, match="max_words=4") as caught:
        bl.Dataset(path, bert, max_words=4, overflow="error")
    assert caught.value.line == 3


def test_a_word_longer_than_a_window_keeps_its_leading_pieces():
    dataset = encode(bl.Tokenizer.bytes(), ["a", "bcdefgh", "i"], max_length=3)
    assert [bytes(row["input_ids"].tolist()) for row in dataset] == [b"a", b"bcd", b"i"]
    assert dataset.report().counts == {"split": 1, "clipped": 1}


@pytest.mark.parametrize("seed", range(20))
def test_windows_label_each_word_once(seed):
    rng = random.Random(seed)
    tokenizer = bl.Tokenizer.load(SAMPLE / "tokenizer")
    sentences = [["q" * rng.randint(0, 7) for _ in range(rng.randint(0, 30))] for _ in range(20)]
    length, most_words = rng.randint(3, 20), rng.randint(1, 12)
    overlap = rng.randrange(length - 2)
    dataset = encode(
        tokenizer, *sentences, max_length=length, max_words=most_words, overlap=overlap
    )
    batch = whole(dataset, "word_mask", "word_ids", "word_counts")
    labelled = batch["labels"] != -100
    assert labels_of(dataset) == [i for s in sentences for i in range(len(s))]
    assert (batch["word_mask"] == labelled).all()
    assert (batch["word_ids"][labelled] == batch["labels"][labelled]).all()
    assert batch["input_ids"].shape[1] <= length
    assert all(len(set(row) - {-1}) <= most_words for row in batch["word_ids"])
    assert np.bincount(dataset.sources, batch["word_counts"]).tolist() == list(map(len, sentences))


@pytest.mark.parametrize("text", [" ".join("abcdefghijklmnopqrst"), "a " + "qz" * 20 + " b c"])
def test_windows_cover_all_of_a_raw_text(bert, text):
    dataset = bl.Dataset(bl.Corpus.from_texts([text]), bert, max_length=6)
    assert dataset.lengths.max() <= 6
    pieces = [i for row in dataset for i in row["input_ids"][1:-1]]
    assert pieces == bert.encode(text, add_special_tokens=False)
    batch = whole(dataset, "offsets", "word_ids")
    assert batch["offsets"].max() == len(text)
    assert batch["word_ids"].max() == text.count(" ")


def test_one_label_for_a_text_cannot_be_split(bert, hub):
    texts = ["Short.", "This one goes on for rather longer."]
    corpus = bl.Corpus.from_texts(texts).with_column("stars", [10, 2])
    labels = bl.Labels.fit(corpus, "stars")
    with pytest.raises(bl.DataError, match='overflow="truncate" or "skip"') as caught:
        bl.Dataset(corpus, bert, labels, max_length=6)
    assert caught.value.line == 2
    batch = whole(bl.Dataset(corpus, bert, labels, max_length=6, overflow="truncate"))
    reference = tokenizers.Tokenizer.from_file(str(hub(BERT)))
    reference.enable_truncation(6)
    assert batch["input_ids"][1].tolist() == reference.encode(texts[1]).ids
    assert batch["labels"].tolist() == [1, 0]


def test_the_limit_is_the_models_and_never_the_stored_truncation(hub, tmp_path):
    reference = tokenizers.Tokenizer.from_file(str(hub(BERT)))
    reference.enable_truncation(4)
    reference.enable_padding(length=9)
    reference.save(str(tmp_path / "tokenizer.json"))
    assert encode(bl.Tokenizer.load(tmp_path / "tokenizer.json"), list("abcde")).lengths == [7]
    named = bl.Tokenizer.load(BERT)
    assert encode(named, ["a"] * 600).lengths.tolist() == [512, 92]
    assert encode(named, ["a"] * 600, max_length=None).lengths.tolist() == [602]


def test_label_counts_must_match_the_words():
    with pytest.raises(bl.DataError, match="1 values for 2 words") as caught:
        bl.Corpus.from_words([["a"], ["Ana", "Kowalczyk"]]).with_column("n", [[1], [1]])
    assert caught.value.line == 2


def test_unseen_values_are_listed_or_reserved(write):
    train = write(conllu("1|a|A|0", "2|b|C|1"), "train.conllu")
    dev = write(conllu("1|a|C|0", "2|b|B|1", "3|c|D|1"), "dev.conllu")
    with pytest.raises(bl.DataError, match=r'"B".*"D".*unknown=True') as caught:
        bl.Dataset(dev, bl.Tokenizer.bytes(), bl.Labels.fit(train, "upos"))
    assert (caught.value.path, caught.value.line) == (str(dev), 2)
    labels = bl.Labels.fit(train, bl.encoders.Column("upos", unknown=True))
    dataset = bl.Dataset(dev, bl.Tokenizer.bytes(), labels)
    assert (labels.classes, labels_of(dataset)) == (["A", "C", "<unknown>"], [1, 2, 2])
    assert dataset.report().counts == {"unseen": 2}


def test_label_ids_do_not_drift(write, tmp_path):
    path = write(conllu("1|a|C|0", "2|b|A|1", "3|c|B|1"))
    labels = bl.Labels.fit(path, "upos")
    labels.save(tmp_path / "labels.json")
    assert bl.Labels.load(tmp_path / "labels.json").label2id == {"A": 0, "B": 1, "C": 2}
    given = bl.Labels.from_classes("upos", {"0": "B", "1": "C", "2": "A"})
    assert labels_of(bl.Dataset(path, bl.Tokenizer.bytes(), given)) == [1, 2, 0]


def test_unlabelled_input_must_be_declared(sample):
    words = bl.Corpus.from_words([["The", "loom"]])
    with pytest.raises(bl.DataError, match="annotated=False"):
        bl.Dataset(words, sample.tokenizer, sample.labels)
    dataset = bl.Dataset(words, sample.tokenizer, sample.labels, annotated=False)
    assert list(whole(dataset)) == ["input_ids", "attention_mask"]


@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 0},
        {"max_length": 2},
        {"max_words": 0},
        {"overflow": "drop"},
        {"overlap": -1},
        {"max_length": 6, "overlap": 4},
    ],
)
def test_bad_options_are_refused(sample, options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        bl.Dataset(sample.corpus, sample.tokenizer, **options)


def test_character_ids_with_each_words_first_and_last():
    chars, tokenizer = bl.Vocab({"e": 0, "é": 1}), bl.Tokenizer.bytes()
    words = bl.Corpus.from_words([["ez", "é"], [""]])
    batch = whole(bl.Dataset(words, tokenizer, chars=chars))
    assert batch["char_ids"].tolist() == [[0, 3, 2, 1], [3, 2, 2, 2]]
    assert batch["char_first"].tolist() == [[0, 3], [0, 0]]
    assert batch["char_last"].tolist() == [[1, 3], [0, 0]]


def test_character_ids_of_raw_text_keep_its_gaps(sample):
    text = bl.Corpus.from_texts([" ez  é ", ""])
    row = bl.Dataset(text, sample.tokenizer, chars=bl.Vocab({"e": 0, "é": 1}))[0]
    found = [row[key].tolist() for key in ("char_ids", "char_first", "char_last")]
    assert found == [[0, 3, 2, 2, 1], [0, 4], [1, 4]]
