import gc
import pickle
import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from helpers import as_lists

import batchloom as bl

EXTRAS = ["index", "lengths", "word_mask", "word_ids", "word_starts", "word_counts", "offsets"]


def address_in_arrow(array):
    while pa.types.is_list(array.type):
        array = array.values
    return array.buffers()[1].address


@pytest.mark.parametrize("tensors", ["np", "pt"])
def test_numpy_torch_and_arrow_share_one_aligned_memory(sample, tensors):
    batch = bl.Loader(sample, 5, extras=EXTRAS, tensors=tensors).peek()
    exported, table = pa.array(batch), batch.to_arrow()
    exported.validate(full=True)
    for key, value in batch.items():
        array = np.asarray(value)
        assert (array.dtype, array.flags.writeable, array.flags.c_contiguous) == (np.int64, 1, 1)
        assert array.ctypes.data % 64 == 0
        assert address_in_arrow(exported.field(key)) == array.ctypes.data
        assert table[key].to_pylist() == array.tolist()


def test_batches_of_any_width_make_one_table(sample):
    assert pa.Table.from_batches(b.to_arrow() for b in bl.Loader(sample, 3)).num_rows == 16


def test_arrow_sees_a_changed_or_rebuilt_batch(sample):
    batch = bl.Loader(sample, 5).peek()
    batch["weights"] = np.arange(5, dtype=np.float32)
    batch["labels"] = batch["labels"][:, 1:]
    for copy in batch, bl.Batch(dict(batch)), pickle.loads(pickle.dumps(batch)):
        assert copy.to_arrow().to_pydict() == {key: a.tolist() for key, a in batch.items()}


def test_whatever_is_held_stays_valid(numbers):
    rng, held = random.Random(0), []
    views = [
        lambda b: b["input_ids"][1:, 1:],
        lambda b: b["labels"].numpy()[0],
        lambda b: b.index,
        lambda b: pa.array(b).field("labels").values,
    ]
    for seed in range(30):
        for batch in bl.Loader(numbers, 8, shuffle=True, seed=seed, tensors="pt"):
            view = rng.choice(views)(batch)
            held.append((view, view.tolist()))
            if rng.random() < 0.8:
                held.pop(rng.randrange(len(held)))
    gc.collect()
    assert len(held) > 100
    assert all(view.tolist() == values for view, values in held)


def test_writing_to_a_batch_changes_no_other(sample):
    loader = bl.Loader(sample, 4)
    before = as_lists(loader)
    for batch in loader:
        for array in batch.values():
            array[...] = 7
    assert as_lists(loader) == before


@pytest.mark.parametrize("tensors", ["np", "pt"])
def test_a_batch_survives_pickling_rebuilding_and_moving(sample, tensors):
    batch = bl.Loader(sample, 4, shuffle=True, extras=["index"], tensors=tensors).peek()
    for copy in pickle.loads(pickle.dumps(batch)), type(batch)(dict(batch)), batch.copy():
        assert as_lists([copy]) == as_lists([batch])
        assert type(copy["labels"]) is type(batch["labels"])
    moved = batch.to("meta")
    assert moved["labels"].device == torch.device("meta")
    assert moved.index.tolist() == batch.index.tolist()


def test_a_model_takes_a_batch_as_it_is(sample):
    from transformers import BertConfig, BertForTokenClassification

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=sample.tokenizer.vocab_size, id2label=sample.labels.id2label, **sizes
    )
    loss = BertForTokenClassification(config)(**bl.Loader(sample, 4, tensors="pt").peek()).loss
    assert torch.isfinite(loss)
