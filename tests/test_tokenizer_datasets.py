"""Every kind of tokenizer works through `Dataset` and `Loader`."""

import pickle

import numpy as np
import pytest

import batchloom as bl

SOURCES = {
    "bert": ("google-bert/bert-base-uncased",),
    "mpnet": ("sentence-transformers/all-mpnet-base-v2",),
    "roberta": ("FacebookAI/roberta-base",),
    "gpt2": ("openai-community/gpt2",),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base",),
    "t5": ("google-t5/t5-small",),
    "t5.model": ("google-t5/t5-small", "spiece.model"),
}
ROWS = [
    ["I", "like", "Oslo"],
    ["Ana", "\u200b", "", "Kowalczyk", ","],
    ["type", "[SEP]", "a</s>b", "<pad>", "<|endoftext|>"],
]


@pytest.fixture(scope="module", params=[*SOURCES, "bytes", "words"])
def tokenizer(request, hub):
    if request.param == "bytes":
        return bl.Tokenizer.bytes()
    if request.param == "words":
        return bl.Tokenizer.from_vocab({"I": 0, "like": 1, "Oslo": 7})
    pad = "<|endoftext|>" if request.param == "gpt2" else None
    return bl.Tokenizer.load(hub(*SOURCES[request.param]), pad_token=pad)


def only_batch(dataset, *extras):
    (batch,) = bl.Loader(dataset, 100, extras=extras)
    return batch


def unpadded(batch, key):
    return [row[mask == 1] for row, mask in zip(batch[key], batch["attention_mask"], strict=True)]


def test_each_word_has_its_pieces_and_one_label(tokenizer):
    tags = [[str(i) for i in range(len(row))] for row in ROWS]
    corpus = bl.Corpus.from_words(ROWS).with_column("tag", tags)
    dataset = bl.Dataset(corpus, tokenizer, bl.Labels.fit(corpus, "tag"))
    for batch in [
        only_batch(d, "word_ids") for d in (dataset, pickle.loads(pickle.dumps(dataset)))
    ]:
        assert (batch["input_ids"][batch["attention_mask"] == 0] == tokenizer.pad_id).all()
        for row, words in enumerate(ROWS):
            for i, word in enumerate(words):
                here = batch["word_ids"][row] == i
                pieces = tokenizer.encode_words([[word]], add_special_tokens=False, literal=True)
                ids = batch["input_ids"][row][here].tolist()
                assert ids == pieces.ids.tolist() or (len(ids), len(pieces.ids)) == (1, 0)
                assert batch["labels"][row][here].tolist() == [i] + [-100] * (len(ids) - 1)
    inside = batch["input_ids"][2][batch["word_ids"][2] >= 0]
    assert not set(inside.tolist()) & (set(tokenizer.special_ids) - {tokenizer.unk_id})


def test_words_give_the_ids_of_running_text(tokenizer):
    (ids,) = unpadded(
        only_batch(bl.Dataset(bl.Corpus.from_words(ROWS[:1]), tokenizer)), "input_ids"
    )
    joined = ["I like Oslo", " I like Oslo", "IlikeOslo"]
    assert ids.tolist() in [tokenizer.encode(text) for text in joined]


def test_texts_and_pairs(tokenizer):
    firsts, seconds = ["Hello, Oslo!", "Ｔｏｋｙｏ  ①"], ["Why?", "I like it"]
    batch = only_batch(bl.Dataset(bl.Corpus.from_texts(firsts), tokenizer))
    assert [row.tolist() for row in unpadded(batch, "input_ids")] == list(
        map(tokenizer.encode, firsts)
    )
    pairs = bl.read({"a": firsts, "b": seconds}, text=("a", "b"))
    batch = bl.Loader(bl.Dataset(pairs, tokenizer), 2, extras=["token_type_ids"]).peek()
    expected = tokenizer.encode_batch(firsts, seconds)
    assert np.concatenate(unpadded(batch, "input_ids")).tolist() == expected.ids.tolist()
    types = np.concatenate(unpadded(batch, "token_type_ids"))
    assert types.tolist() == expected.token_type_ids.tolist()


def test_windows_of_a_long_text_lose_nothing(tokenizer):
    text = "We met Ana Kowalczyk in Oslo today. " * 6
    batch = only_batch(bl.Dataset(bl.Corpus.from_texts([text]), tokenizer, max_length=16))
    ids = np.concatenate(unpadded(batch, "input_ids")).tolist()
    frame = tokenizer.encode("")
    assert batch["input_ids"].shape[1] <= 16
    assert [i for i in ids if i not in frame] == tokenizer.encode(text, add_special_tokens=False)
