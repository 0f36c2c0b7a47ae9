import itertools
import pickle
import shutil
import tempfile

import pytest
import torch
from helpers import SAMPLE, as_lists, order_of
from torch.utils import _pytree
from torch.utils.data import ConcatDataset, DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import batchloom as bl

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

WORKERS = [
    {},
    {"num_workers": 3, "multiprocessing_context": "fork"},
    {"num_workers": 2, "multiprocessing_context": "fork", "persistent_workers": True},
    {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    {"num_workers": 2, "multiprocessing_context": "forkserver"},
]
each_kind_of_worker = pytest.mark.parametrize(
    "workers", WORKERS, ids=lambda w: "-".join(map(str, w.values())) or "none"
)


def shuffled(dataset, **options):
    return bl.Loader(dataset, 16, shuffle=True, extras=["offsets"], **options)


@each_kind_of_worker
def test_workers_give_the_same_batches_and_a_new_order_each_epoch(numbers, workers):
    alone = shuffled(numbers)
    loader = shuffled(numbers)
    batches = DataLoader(loader.as_torch(), batch_size=None, **workers)
    assert len(batches) == len(alone)
    for _ in range(2):
        assert as_lists(batches) == as_lists(alone)
    assert loader.state_dict() == alone.state_dict()
    if workers.get("persistent_workers", True):
        loader.set_epoch(7)
        alone.set_epoch(7)
        assert as_lists(batches) == as_lists(alone)


@each_kind_of_worker
def test_map_style(numbers, workers):
    batches = list(DataLoader(numbers, batch_size=16, collate_fn=numbers.collate, **workers))
    assert as_lists(batches) == as_lists(bl.Loader(numbers, 16))
    assert batches[0]["labels"].dtype == torch.int64


@pytest.mark.parametrize("workers", WORKERS[1:3])
def test_epochs_advance_through_abandoned_passes_and_reseeding(numbers, workers):
    alone = shuffled(numbers)
    batches = DataLoader(shuffled(numbers).as_torch(), batch_size=None, **workers)
    for steps in 1, None, 5, None:
        torch.manual_seed(0)
        assert order_of(itertools.islice(batches, steps)) == order_of(
            itertools.islice(alone, steps)
        )


def test_a_restored_position_reaches_the_workers(numbers):
    alone, loader = shuffled(numbers), shuffled(numbers)
    rest = iter(alone)
    for _ in range(5):
        next(rest)
    batches = DataLoader(loader.as_torch(), batch_size=None, num_workers=3)
    loader.load_state_dict(alone.state_dict())
    assert order_of(batches) == order_of(rest)
    assert order_of(batches) == order_of(alone)


def test_the_loader_does_not_guess_what_workers_delivered(numbers):
    loader = bl.Loader(numbers, 1)
    next(iter(DataLoader(loader.as_torch(), batch_size=None, num_workers=1)))
    with pytest.raises(bl.Error, match="StatefulDataLoader"):
        loader.state_dict()


@pytest.mark.parametrize("workers", WORKERS[:3])
def test_stateful_dataloader_restores_at_every_step(sample, workers):
    def make():
        loader = bl.Loader(sample, 2, shuffle=True, rank=0, world_size=2)
        return StatefulDataLoader(loader.as_torch(), batch_size=None, **workers)

    batches = make()
    list(batches)
    first, states = [], []
    for batch in batches:
        first.append(batch.index.tolist())
        states.append(batches.state_dict())
    ended = batches.state_dict()
    second = order_of(batches)
    for step, state in enumerate(states, 1):
        resumed = make()
        resumed.load_state_dict(state)
        assert order_of(resumed) == first[step:]
        assert order_of(resumed) == second
    resumed = make()
    resumed.load_state_dict(ended)
    assert order_of(resumed) == second


def test_one_collator_serves_several_datasets(sample, numbers):
    dev = bl.Dataset(SAMPLE / "dev.conllu", sample.tokenizer, sample.labels)
    collate = sample.collator(extras=["lengths"], tensors="np")
    [batch] = DataLoader(ConcatDataset([sample, dev]), batch_size=99, collate_fn=collate)
    assert batch["lengths"].tolist() == [*sample.lengths, *dev.lengths]
    assert as_lists([sample.collate(list(dev))]) == as_lists(bl.Loader(dev, 99))
    with pytest.raises(ValueError, match="different tokenizers or labels"):
        sample.collate([sample[0], numbers[0]])


def test_a_pickled_copy_has_epochs_of_its_own(numbers):
    original = shuffled(numbers).as_torch()
    list(original)
    copy = pickle.loads(pickle.dumps(original))
    workers = DataLoader(copy, batch_size=None, num_workers=2)
    assert [order_of(workers), order_of(workers)] == [order_of(original), order_of(original)]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_epochs_go_on_when_the_temporary_folder_is_cleared(numbers, tmp_path, monkeypatch, start):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path))
        batches = shuffled(numbers).as_torch()
    workers = DataLoader(batches, batch_size=None, num_workers=1, multiprocessing_context=start)
    alone = shuffled(numbers)
    for _ in range(2):
        assert order_of(workers) == order_of(alone)
        for folder in tmp_path.glob("batchloom-*"):
            shutil.rmtree(folder)


def test_tree_map_reaches_a_batchs_tensors(sample):
    first, second = itertools.islice(bl.Loader(sample, 4, pad_to=20, tensors="pt"), 2)
    summed = _pytree.tree_map(torch.add, first, second)
    assert (type(summed), summed.index.tolist()) == (bl.Batch, [0, 1, 2, 3])
    assert summed["input_ids"].equal(first["input_ids"] + second["input_ids"])
    paths = [_pytree.keystr(path) for path, _ in _pytree.tree_flatten_with_path(first)[0]]
    assert paths == [f"[{key!r}]" for key in first]
