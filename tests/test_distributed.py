"""Two processes of torch.distributed against one."""

import sys
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import as_lists, order_of, run_with_sample
from rank_support import RANKS, join, two_ranks
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

import batchloom as bl

on_ranks = two_ranks
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and `lo`")

BUDGET = {"max_tokens": 256, "shuffle": True}


def shares(dataset, **options):
    """A loader for each rank, in this process."""
    return [bl.Loader(dataset, rank=r, world_size=RANKS, **options) for r in range(RANKS)]


class Tagger(torch.nn.Module):
    """Looks at each piece and the two after it, in doubles so that sums hardly show their order."""

    def __init__(self, dataset):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = torch.nn.Embedding(dataset.tokenizer.vocab_size, 16)
        self.head = torch.nn.Conv1d(16, len(dataset.labels.classes), 5, padding=2)
        self.double()

    def forward(self, batch):
        return self.head(
            (self.embedding(batch["input_ids"]) * batch["attention_mask"][..., None]).mT
        )


def summed_loss(model, batch):
    return torch.nn.functional.cross_entropy(model(batch), batch["labels"], reduction="sum")


def predict(model, dataset):
    predictions = bl.Predictions(dataset)
    for batch in bl.Loader(dataset, max_tokens=200, tensors="pt"):
        predictions.add(batch, model(batch).mT)
    return predictions


def train_and_predict(dataset):
    model = DistributedDataParallel(Tagger(dataset))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    loader = bl.Loader(dataset, tensors="pt", **BUDGET)
    for _ in range(3):
        for labelled, batch in zip(loader.label_counts()["labels"], loader, strict=True):
            (summed_loss(model, batch) * RANKS / labelled.sum()).backward()
            optimizer.step()
            optimizer.zero_grad()
    weights = model.module.head.weight.detach().numpy()
    return weights, predict(model.module, dataset), predict(model.module, dataset).gather()


def test_two_ranks_learn_and_predict_what_one_process_does(on_ranks, numbers):
    dataset = bl.Dataset(numbers.corpus, numbers.tokenizer, numbers.labels, max_words=8)
    model = Tagger(dataset)
    untrained = predict(model, dataset).score()["labels"]["accuracy"]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    loaders = shares(dataset, **BUDGET)
    for _ in range(3):
        for step in zip(*loaders, strict=True):
            whole = dataset.collate([dataset[row] for batch in step for row in batch.index])
            torch.nn.functional.cross_entropy(model(whole), whole["labels"]).backward()
            optimizer.step()
            optimizer.zero_grad()
    alone = predict(model, dataset)
    assert untrained < 0.3 < 0.7 < alone.score()["labels"]["accuracy"]

    weights, parts, gathered = zip(*on_ranks(train_and_predict, dataset), strict=True)
    for rank in range(RANKS):
        np.testing.assert_allclose(weights[rank], model.head.weight.detach(), atol=1e-8)
        assert list(gathered[rank]) == list(alone)
        assert gathered[rank].score() == alone.score()
    with pytest.raises(ValueError, match="row"):
        parts[0].score()
    assert list(bl.Predictions(dataset).merge(parts)) == list(alone)


def step_together(dataset, batch_size):
    """Every step waits for the other rank, so one with fewer batches would hang."""
    model, predictions = DistributedDataParallel(Tagger(dataset)), bl.Predictions(dataset)
    batches = list(bl.Loader(dataset, batch_size, tensors="pt"))
    for batch in batches:
        summed_loss(model, batch).backward()
        predictions.add(batch, batch["labels"])
    assert all(weights.grad.isfinite().all() for weights in model.parameters())
    return order_of(batches), predictions.gather().score()


@pytest.mark.parametrize(("rows", "batch_size", "fillers"), [(5, 2, 0), (5, 1, 1), (1, 4, 1)])
def test_uneven_rows_neither_hang_nor_repeat(on_ranks, numbers, rows, batch_size, fillers):
    corpus = bl.Corpus.from_words([["12"]] * rows).with_column("last", [["2"]] * rows)
    dataset = bl.Dataset(corpus, numbers.tokenizer, numbers.labels)
    (first, score), (second, _) = on_ranks(step_together, dataset, batch_size)
    assert len(first) == len(second)
    assert sorted(np.concatenate(first + second)) == [-1] * fillers + list(range(rows))
    assert score == {"labels": {"accuracy": 1.0}}


def two_epochs(dataset, workers):
    batches = DataLoader(bl.Loader(dataset, **BUDGET).as_torch(), batch_size=None, **workers)
    return [as_lists(batches), as_lists(batches)]


@pytest.mark.parametrize(
    "workers",
    [
        {},
        {"num_workers": 2, "multiprocessing_context": "fork"},
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
    ids=["none", "fork", "spawn"],
)
def test_workers_know_their_rank(on_ranks, numbers, workers):
    expected = [[as_lists(loader), as_lists(loader)] for loader in shares(numbers, **BUDGET)]
    assert on_ranks(two_epochs, numbers, workers) == expected


def stop_and_resume(dataset):
    loader, resumed = bl.Loader(dataset, **BUDGET), bl.Loader(dataset, **BUDGET)
    batches = iter(loader)
    before = order_of([next(batches), next(batches)])
    state = [loader.state_dict()]
    distributed.broadcast_object_list(state, src=0)  # a checkpoint has only the first rank's
    resumed.load_state_dict(state[0])
    return before + order_of(resumed)


def test_one_ranks_state_resumes_all(on_ranks, numbers):
    assert on_ranks(stop_and_resume, numbers) == list(map(order_of, shares(numbers, **BUDGET)))


def join_late(dataset, folder):
    distributed.destroy_process_group()
    measured, glanced_at = bl.Loader(dataset, 8), bl.Loader(dataset, 8)
    len(measured)
    glanced_at.peek()
    join(folder)
    forked = DataLoader(measured.as_torch(), None, num_workers=1, multiprocessing_context="fork")
    spawned = DataLoader(measured.as_torch(), None, num_workers=1, multiprocessing_context="spawn")
    for batches in measured, forked, spawned:
        with pytest.raises(bl.Error, match=r"first used as rank 0 of 1, and is now rank . of 2"):
            next(iter(batches))
    return order_of(glanced_at)


def test_ranks_are_settled_at_first_use_and_cannot_change(on_ranks, numbers, tmp_path):
    expected = list(map(order_of, shares(numbers, batch_size=8)))
    assert on_ranks(join_late, numbers, tmp_path) == expected


def with_a_mesh(dataset, names, accelerate):
    """This rank's batches as each way of naming the mesh gives them, and the gathered score."""
    from accelerate.state import AcceleratorState
    from torch.distributed.device_mesh import init_device_mesh

    mesh = init_device_mesh("cpu", (1, RANKS), mesh_dim_names=names)
    data = next(name for name in names if name.startswith("dp"))
    state = {"device_mesh": mesh} if accelerate else {}
    with mock.patch.dict(AcceleratorState._shared_state, state):
        groups = [None] if accelerate else [mesh, mesh[data], mesh.get_group(data)]
        orders = [order_of(bl.Loader(dataset, 4, group=group)) for group in groups]
        predictions = bl.Predictions(dataset)
        for batch in bl.Loader(dataset, 4, group=groups[0]):
            predictions.add(batch, batch["labels"])
        return orders, predictions.gather(groups[0]).score()["labels"]["accuracy"]


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("names", [("dp", "tp"), ("dp_shard", "cp"), ("pp", "dp")])
def test_ranks_that_share_a_model_get_the_same_batches(on_ranks, sample, names, accelerate):
    expected = shares(sample, batch_size=4) if names[1] == "dp" else [bl.Loader(sample, 4)] * 2
    found = on_ranks(with_a_mesh, sample, names, accelerate)
    for (orders, accuracy), loader in zip(found, expected, strict=True):
        assert (orders, accuracy) == ([order_of(loader)] * len(orders), 1)


def test_accelerates_own_mesh_gives_the_data_parallel_rank():
    code = """
        import torch
        from accelerate import ParallelismConfig
        from accelerate.state import AcceleratorState
        from torch.testing._internal.distributed.fake_pg import FakeStore
        torch.distributed.init_process_group("fake", rank=6, world_size=16, store=FakeStore())
        config = ParallelismConfig(dp_replicate_size=2, dp_shard_size=2, cp_size=2, tp_size=2)
        AcceleratorState._shared_state["device_mesh"] = config.build_device_mesh("cpu")
        print([batch.index.tolist() for batch in bl.Loader(dataset, 2)])
    """
    assert run_with_sample(code) == "[[2, 3], [10, 11]]\n"
