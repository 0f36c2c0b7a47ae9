import numpy as np
import pytest
import torch
from helpers import SAMPLE, as_lists
from torch.utils.data import DataLoader

import batchloom as bl

TEXTS = bl.read(SAMPLE / "train.conllu").column("text")


@pytest.fixture(scope="module")
def tokenizer():
    return bl.Tokenizer.load(SAMPLE / "tokenizer")


def encode(tokenizer, texts=TEXTS, **options):
    return bl.Dataset(bl.Corpus.from_texts(texts), tokenizer, **options)


def test_causal_labels_are_the_ids_without_padding(tokenizer):
    batch = bl.Loader(encode(tokenizer), 8, objective="causal").peek()
    assert (batch["labels"] == np.where(batch["attention_mask"], batch["input_ids"], -100)).all()


def test_causal_labels_skip_what_follows_padding_or_is_shared():
    letters = encode(bl.Tokenizer.bytes(), ["abcdefg", "h"], max_length=4, overlap=2)
    batch = bl.Loader(letters, 9, objective="causal", pad_left=True).peek()
    end = letters.tokenizer.eos_id
    assert batch["labels"][batch["labels"] != -100].tolist() == [*b"abcdefg", end, end]


@pytest.mark.parametrize("objective", ["masked", "masked_words"])
def test_masks_follow_the_recipe_and_change_each_epoch(tokenizer, objective):
    dataset = encode(tokenizer, [" ".join(TEXTS)] * 200, max_length=None)
    plain = bl.Loader(dataset, 200, extras=["word_ids"]).peek()
    loader = bl.Loader(dataset, 200, objective=objective)
    [first], [second] = loader, loader
    ids, chosen = plain["input_ids"], first["labels"] != -100
    assert (first["labels"][chosen] == ids[chosen]).all()
    assert (first["input_ids"][~chosen] == ids[~chosen]).all()
    assert not chosen[plain["word_ids"] < 0].any()
    assert chosen.sum() / (plain["word_ids"] >= 0).sum() == pytest.approx(0.15, abs=0.01)
    assert (first["input_ids"][chosen] == tokenizer.mask_id).mean() == pytest.approx(0.8, abs=0.03)
    assert (first["input_ids"][chosen] == ids[chosen]).mean() == pytest.approx(0.1, abs=0.03)
    inside = (plain["word_ids"][:, 1:] == plain["word_ids"][:, :-1]) & (
        chosen[:, 1:] != chosen[:, :-1]
    )
    assert inside.any() == (objective == "masked")
    assert (first["labels"] != second["labels"]).any()


def test_masks_do_not_depend_on_workers(tokenizer):
    def make():
        return bl.Loader(encode(tokenizer), 3, shuffle=True, objective="masked_words")

    assert as_lists(DataLoader(make().as_torch(), batch_size=None, num_workers=2)) == as_lists(
        make()
    )


def test_a_collators_masks_are_fresh_and_follow_torchs_seed(tokenizer):
    dataset = encode(tokenizer)
    collate = dataset.collator(objective="masked")
    draws = []
    for _ in range(2):
        torch.manual_seed(0)
        draws.append([collate(list(dataset))["labels"].tolist() for _ in range(2)])
    assert draws[0] == draws[1]
    assert draws[0][0] != draws[0][1]


@pytest.mark.parametrize("length", [1, 7, 64, 9999])
def test_joined_rows_are_full_and_lose_nothing(length):
    tokenizer = bl.Tokenizer.bytes()
    dataset = encode(tokenizer, ["", *TEXTS], max_length=length, pack="joined")
    expected = [i for text in ["", *TEXTS] for i in [*text.encode(), tokenizer.eos_id]]
    assert [i for row in dataset for i in row["input_ids"]] == expected
    assert set(dataset.lengths[:-1]) <= {length}


def test_whole_words_are_masked_in_joined_rows(tokenizer):
    dataset = encode(tokenizer, ["qzqz"] * 300, max_length=60, pack="joined")
    batch = bl.Loader(dataset, 99, objective="masked_words").peek()
    assert set((batch["labels"].reshape(-1, 6) != -100).sum(axis=1)) == {0, 4}


def test_isolated_examples_get_the_logits_that_they_get_alone(hub):
    from transformers import AutoModelForCausalLM

    name = hub("distilbert/distilgpt2", "config.json") and "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(name).eval()
    tokenizer = bl.Tokenizer.load(name, pad_token="<|endoftext|>")
    dataset = encode(tokenizer, max_length=32, pack="isolated")
    batch = bl.Loader(dataset, 99, objective="causal", tensors="pt").peek()
    assert dataset.lengths.sum() > 0.85 * 32 * (len(dataset) - 1)
    found = []
    with torch.no_grad():
        packed = model(**batch).logits
        for row, length in enumerate(dataset.lengths):
            starts = (batch["position_ids"][row, :length] == 0).nonzero()[:, 0].tolist()
            assert (batch["labels"][row, starts] == -100).all()
            for start, end in zip(starts, [*starts[1:], length], strict=True):
                ids = batch["input_ids"][row, start:end]
                alone = model(ids[None]).logits[0]
                torch.testing.assert_close(packed[row, start:end], alone, atol=1e-3, rtol=1e-4)
                found.append(ids.tolist())
    assert sorted(found) == sorted([*tokenizer.encode(text), 50256] for text in TEXTS)


def test_what_cannot_work_is_refused(tokenizer, sample):
    with pytest.raises(ValueError, match="nothing isolates"):
        bl.Loader(encode(tokenizer, pack="isolated"), 2, objective="masked")
    with pytest.raises(ValueError, match="max_length"):
        encode(bl.Tokenizer.bytes(), pack="joined")
    with pytest.raises(ValueError, match="no labels"):
        bl.Dataset(sample.corpus, tokenizer, sample.labels, pack="joined")
    with pytest.raises(ValueError, match="rename the label set"):
        bl.Loader(sample, 2, objective="causal")
