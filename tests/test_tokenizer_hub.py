"""The tokenizers of published models give what Hugging Face's `tokenizers` gives."""

import pytest
import tokenizers
from tokenizer_support import (
    THOROUGH,
    assert_rows,
    assert_same_as_tokenizers,
    code_points,
    corpus_lines,
    mixes,
    word_ids,
)

import batchloom as bl

MODELS = [
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/all-mpnet-base-v2",
    "FacebookAI/roberta-base",
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "google/flan-t5-small",
]


@pytest.fixture(scope="module", params=MODELS, ids=lambda name: name.split("/")[1])
def path(request, hub):
    return hub(request.param)


@pytest.fixture(scope="module")
def ours(path):
    return bl.Tokenizer.load(path)


@pytest.fixture(scope="module")
def theirs(path):
    reference = tokenizers.Tokenizer.from_file(str(path))
    reference.no_truncation()
    reference.no_padding()
    return reference


def test_real_text(ours, theirs, data):
    assert_same_as_tokenizers(ours, theirs, corpus_lines(data))


def test_code_points(ours, theirs):
    assert_same_as_tokenizers(ours, theirs, code_points())


def test_mixes(ours, theirs):
    texts = mixes(100_000 if THOROUGH else 4000)
    assert_same_as_tokenizers(ours, theirs, texts)
    for text in texts[:300]:
        assert ours.encode(text) == theirs.encode(text).ids
        bare = theirs.encode(text, add_special_tokens=False).ids
        assert ours.encode(text, add_special_tokens=False) == bare


def test_long_texts_that_threads_share(ours, theirs, data):
    book = (data / "text" / "moby-dick.txt").read_text(encoding="utf-8")[:110_000]
    texts = ["a", book, "", "".join(mixes(3000, seed=1)), "\x01" + book[:70_000], "b"]
    assert_same_as_tokenizers(ours, theirs, texts)


def test_pairs(ours, theirs):
    pairs = list(zip(mixes(300, seed=2), mixes(300, seed=3), strict=True))
    for special in [True, False]:
        expected = theirs.encode_batch(pairs, add_special_tokens=special)
        encoded = ours.encode_batch(
            *zip(*pairs, strict=True), add_special_tokens=special, offsets=True, word_ids=True
        )
        assert_rows(encoded, "ids", [e.ids for e in expected], pairs)
        assert_rows(encoded, "token_type_ids", [e.type_ids for e in expected], pairs)
        assert_rows(encoded, "offsets", [e.offsets for e in expected], pairs)
        assert_rows(encoded, "word_ids", list(map(word_ids, expected)), pairs)
    assert ours.encode(*pairs[0]) == theirs.encode(*pairs[0]).ids


def test_pre_split_words(ours, theirs):
    rows = [text.split(" ") for text in mixes(1000, seed=4)]
    parts = [p for p in (theirs.pre_tokenizer, theirs.post_processor) if hasattr(p, "trim_offsets")]
    before = [part.add_prefix_space for part in parts]
    for part in parts:
        part.add_prefix_space = True
    expected = theirs.encode_batch(rows, is_pretokenized=True)
    for part, value in zip(parts, before, strict=True):
        part.add_prefix_space = value
    encoded = ours.encode_words(rows, offsets=True)
    assert_rows(encoded, "ids", [e.ids for e in expected], rows)
    assert_rows(encoded, "word_ids", list(map(word_ids, expected)), rows)
    assert_rows(encoded, "offsets", [e.offsets for e in expected], rows)


def test_decode(ours, theirs):
    for encoding in theirs.encode_batch(mixes(300, seed=5)):
        for ids in [encoding.ids, encoding.ids[::2]]:
            assert ours.decode(ids) == theirs.decode(ids)
            kept = theirs.decode(ids, skip_special_tokens=False)
            assert ours.decode(ids, skip_special_tokens=False) == kept


def test_look_ups(ours, theirs):
    vocab = theirs.get_vocab()
    assert len(ours) == max(vocab.values()) + 1
    assert ours.pieces(vocab.values()) == list(vocab)
    assert all(ours.piece_to_id(piece) == vocab[piece] for piece in list(vocab)[:200])
    assert ours.piece_to_id("no such piece") is None
    assert ours.id_to_piece(len(ours)) is None


def test_literal_text_gives_no_control_id(ours):
    controls = set(ours.special_ids) - {ours.unk_id}
    texts = [f"a{piece}b {piece}" for piece in ours.pieces(ours.special_ids)]
    assert controls <= set(ours.encode_batch(texts).ids.tolist())
    literal = ours.encode_batch(texts + mixes(1000), add_special_tokens=False, literal=True)
    assert not controls & set(literal.ids.tolist())


def test_literal_changes_nothing_else(ours):
    texts = [text for text in mixes(2000) if "<" not in text and "[" not in text]
    assert_rows(
        ours.encode_batch(texts, literal=True), "ids", list(ours.encode_batch(texts)), texts
    )
