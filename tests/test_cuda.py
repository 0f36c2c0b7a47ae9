"""What only a GPU shows. These tests skip without one, in CI too."""

import pytest
import torch
from causal_support import GROUPED, isolated, mean_loss, one_at_a_time, tiny, use_flash_attention
from helpers import as_lists
from torch.utils.data import DataLoader

import batchloom as bl

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def tensors(batch):
    return [value for value in batch.values() if torch.is_tensor(value)]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("packed", [False, True])
def test_pinned_batches_reach_the_gpu_whole(numbers, packed, workers):
    def make():
        return isolated() if packed else bl.Loader(numbers, 16, shuffle=True)

    options = {"batch_size": None, "num_workers": workers, "pin_memory": True}
    pinned = list(DataLoader(make().as_torch(), **options))
    assert all(tensor.is_pinned() for batch in pinned for tensor in tensors(batch))
    moved = [batch.to("cuda", non_blocking=True) for batch in pinned]
    assert all(tensor.is_cuda for batch in moved for tensor in tensors(batch))
    assert as_lists(batch.to("cpu") for batch in moved) == as_lists(make())


def test_a_batch_pins_itself_and_predictions_come_from_the_gpu(numbers):
    predictions = bl.Predictions(numbers)
    for batch in bl.Loader(numbers, 16, pad_left=True):
        pinned = batch.pin_memory()
        assert all(tensor.is_pinned() for tensor in tensors(pinned))
        moved = pinned.to("cuda", non_blocking=True)
        predictions.add(moved, moved["labels"])
    assert predictions.score()["labels"]["accuracy"] == 1


def flash(q, k, v, softmax_scale, cu_seqlens_q=None, cu_seqlens_k=None, **longest):
    """FlashAttention 2, as torch includes it."""
    lengths = [int(longest.get(f"max_seqlen_{x}", q.shape[1])) for x in "qk"]
    arguments = q, k, v, cu_seqlens_q, cu_seqlens_k, *lengths, 0.0, True, False
    return torch.ops.aten._flash_attention_forward(*arguments, scale=softmax_scale)[0]


@pytest.mark.parametrize("left", [False, True])
def test_flash_attention_keeps_examples_apart(monkeypatch, left):
    model = tiny("llama", **GROUPED).to("cuda", torch.float16)
    use_flash_attention(monkeypatch, model, flash, flash)
    alone = mean_loss(model, [bl.Batch(row).to("cuda") for row in one_at_a_time()])
    batches = [batch.to("cuda") for batch in isolated(pad_left=left)]
    assert mean_loss(model, batches) == pytest.approx(alone, abs=2e-3)

    # Positions alone do not suffice, so the check above can fail.
    unbounded = [{k: v for k, v in batch.items() if "cu_seq" not in k} for batch in batches]
    assert mean_loss(model, unbounded) != pytest.approx(alone, abs=1e-2)
