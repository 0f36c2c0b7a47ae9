import itertools
import json
import threading

import numpy as np
import pytest
from helpers import as_lists, conllu, order_of

import batchloom as bl

ORDERS = [
    {"batch_size": 8},
    {"batch_size": 8, "shuffle": True},
    {"batch_size": 8, "shuffle": True, "group_by_length": True},
    {"max_tokens": 200, "shuffle": True},
]


def rows_of(batches):
    return sorted(itertools.chain.from_iterable(order_of(batches)))


@pytest.mark.parametrize("order", ORDERS)
def test_an_epoch_has_each_row_once_with_its_own_values(numbers, order):
    loader = bl.Loader(numbers, **order)
    for _ in range(3):
        batches = list(loader)
        assert (len(batches), rows_of(batches)) == (len(loader), list(range(203)))
    for batch in batches:
        assert batch["input_ids"].shape[1] == numbers.lengths[batch.index].max()
        for row, i in enumerate(batch.index):
            n = numbers.lengths[i]
            for key, pad in ("input_ids", numbers.tokenizer.pad_id), ("labels", -100):
                assert (batch[key][row, :n] == numbers[i][key]).all()
                assert (batch[key][row, n:] == pad).all()


def test_the_order_is_a_function_of_seed_and_epoch(numbers):
    loader = bl.Loader(numbers, 8, shuffle=True, seed=1)
    first, second = order_of(loader), order_of(loader)
    assert first != second
    assert order_of(bl.Loader(numbers, 8, shuffle=True, seed=2)) not in (first, second)
    loader.set_epoch(1)
    assert order_of(loader) == second


def test_saved_positions_keep_their_meaning(sample):
    """A change to this order breaks every stored state, so it needs a new format version."""
    loader = bl.Loader(sample, 4, shuffle=True)
    assert order_of(loader) == [[9, 0, 5, 11], [10, 4, 1, 15], [7, 12, 8, 3], [6, 13, 14, 2]]


def test_drop_last(numbers):
    for order in ORDERS[:3]:
        loader = bl.Loader(numbers, **order, drop_last=True)
        assert [len(rows) for rows in order_of(loader)] == [8] * 25
        assert (len(loader), loader.num_examples) == (25, 200)
    assert list(bl.Loader(numbers, 999, drop_last=True)) == []


def test_drop_last_leaves_out_other_rows_each_epoch(numbers):
    loader = bl.Loader(numbers, 32, group_by_length=True, shuffle=True, drop_last=True)
    epochs = [{row for rows in order_of(loader) for row in rows} for _ in range(5)]
    assert [len(rows) for rows in epochs] == [192] * 5
    assert set().union(*epochs) == set(range(len(numbers)))


def test_an_empty_dataset_has_no_batches():
    loader = bl.Loader(bl.Dataset(bl.Corpus.from_words([]), bl.Tokenizer.bytes()), 4, shuffle=True)
    assert (len(loader), list(loader), iter(loader).has_next()) == (0, [], False)


def test_peek_changes_nothing(numbers):
    loader = bl.Loader(numbers, 8, shuffle=True)
    for _ in range(2):
        state, peeked = loader.state_dict(), loader.peek()
        assert loader.state_dict() == state
        assert as_lists([peeked]) == as_lists(loader)[:1]


def test_take_and_reset(numbers):
    batches = iter(bl.Loader(numbers, 100))
    assert order_of([batches.take(3), next(batches), batches.take(999)]) == [
        [0, 1, 2],
        list(range(3, 103)),
        list(range(103, 203)),
    ]
    assert not batches.has_next()
    with pytest.raises(StopIteration):
        batches.take(1)
    batches.reset()
    assert batches.has_next()
    assert len(list(batches)) == 3


def test_padding_options(sample):
    extras = ["word_starts", "position_ids", "lengths", "word_counts", "offsets", "word_ids"]
    right = bl.Loader(sample, 8, extras=extras).peek()
    left = bl.Loader(sample, 8, extras=extras, pad_left=True, pad_to_multiple=16).peek()
    assert left["input_ids"].shape == (8, 16)
    for row, (n, words) in enumerate(zip(right["lengths"], right["word_counts"], strict=True)):
        for key in "input_ids", "attention_mask", "labels", "position_ids", "offsets", "word_ids":
            assert (left[key][row, -n:] == right[key][row, :n]).all()
        assert (
            left["word_starts"][row, :words] == right["word_starts"][row, :words] + 16 - n
        ).all()
    assert {batch["labels"].shape[1] for batch in bl.Loader(sample, 3, pad_to=20)} == {20}
    with pytest.raises(bl.DataError, match="pad_to=5"):
        bl.Loader(sample, 3, pad_to=5)


def test_a_token_budget_bounds_every_batch_and_wastes_little(data, bert):
    dataset = bl.Dataset(sorted(data.glob("ud/en_ewt*")), bert)
    loader = bl.Loader(dataset, max_tokens=4096, shuffle=True)
    first, second = list(loader), list(loader)
    assert len(first) == len(second) == len(loader)
    cells = [batch["input_ids"].size for batch in first]
    assert max(cells) <= 4096
    assert 1 - dataset.lengths.sum() / sum(cells) < 0.05
    members = [{frozenset(rows) for rows in order_of(epoch)} for epoch in (first, second)]
    assert len(members[0] & members[1]) < len(loader) / 10
    widths = [batch["input_ids"].shape[1] for batch in first]
    assert widths not in (sorted(widths), sorted(widths, reverse=True))


def test_a_row_beyond_the_budget_is_an_error(numbers):
    with pytest.raises(bl.DataError, match="max_tokens=10"):
        bl.Loader(numbers, max_tokens=10)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("ranks", [2, 7, 50])
def test_ranks_take_equal_steps_and_share_the_rows(numbers, order, ranks):
    loaders = [bl.Loader(numbers, **order, rank=r, world_size=ranks) for r in range(ranks)]
    for _ in range(2):
        epochs = [list(loader) for loader in loaders]
        assert {len(epoch) for epoch in epochs} == {len(loaders[0])}
        assert rows_of(itertools.chain(*epochs)) == list(range(203))


def test_a_filler_comes_only_where_nothing_else_works(sample):
    last = [
        list(bl.Loader(sample, 1, rank=r, world_size=3, extras=["word_mask"]))[-1] for r in range(3)
    ]
    assert order_of(last) == [[15], [-1], [-1]]
    assert (last[1]["labels"] == -100).all()
    assert last[1]["attention_mask"].any()
    assert not last[1]["word_mask"].any()


def test_one_ranks_glance_cannot_change_its_order(numbers):
    loader = bl.Loader(numbers, 8, shuffle=True, rank=0, world_size=2)
    first = next(iter(loader))
    with pytest.raises(bl.Error, match="set_epoch"):
        list(loader)
    loader.set_epoch(0)
    assert order_of(itertools.islice(loader, len(loader)))[0] == first.index.tolist()
    assert order_of(loader)[0] != first.index.tolist()


@pytest.mark.parametrize("order", ORDERS)
def test_a_restore_at_every_step(numbers, order):
    loader = bl.Loader(numbers, **order, rank=1, world_size=2)
    list(loader)
    states, first = [loader.state_dict()], []
    for batch in loader:
        first += as_lists([batch])
        states.append(json.loads(json.dumps(loader.state_dict())))
    second = as_lists(loader)
    for step, state in enumerate(states):
        resumed = bl.Loader(numbers, **order, rank=1, world_size=2)
        resumed.load_state_dict(state)
        resumed.set_epoch(1)
        assert as_lists(resumed) == first[step:]
        assert as_lists(resumed) == second


@pytest.mark.parametrize("order", ORDERS)
def test_the_number_of_ranks_may_change_at_each_restore(numbers, order):
    seen, state = [], None
    for ranks, steps in (2, 3), (5, 1), (3, None):
        loaders = [bl.Loader(numbers, **order, rank=r, world_size=ranks) for r in range(ranks)]
        for loader in loaders:
            if state:
                loader.load_state_dict(state)
            seen += itertools.islice(loader, steps)
        state = loaders[0].state_dict()
        assert loaders[-1].state_dict() == state
    assert rows_of(seen) == list(range(203))


def test_another_loaders_state_is_refused(numbers, sample):
    state = bl.Loader(numbers, 8).state_dict()
    unlabelled = bl.Dataset(numbers.corpus, numbers.tokenizer)
    for loader, difference in [
        (bl.Loader(numbers, 4), "batch_size was 8 and is 4"),
        (bl.Loader(numbers, 8, seed=3), "seed was 0 and is 3"),
        (bl.Loader(sample, 8), "203 rows and has 16"),
        (bl.Loader(unlabelled, 8), "the data differs"),
    ]:
        with pytest.raises(ValueError, match=difference):
            loader.load_state_dict(state)
    for damaged in {}, {**state, "steps": -1}, {**state, "origin": 999}, {**state, "epoch": "x"}:
        with pytest.raises(ValueError, match=r"state|position|epoch"):
            bl.Loader(numbers, 8).load_state_dict(damaged)


def test_threads_can_share_an_iterator(numbers):
    batches, seen = iter(bl.Loader(numbers, 1, shuffle=True)), []
    threads = [threading.Thread(target=lambda: seen.extend(list(batches))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert rows_of(seen) == list(range(203))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, ValueError),
        ({"batch_size": 0}, ValueError),
        ({"batch_size": 2.5}, TypeError),
        ({"batch_size": 2, "extras": ["nothing"]}, ValueError),
        ({"batch_size": 2, "tensors": "tf"}, ValueError),
        ({"batch_size": 2, "rank": 2, "world_size": 2}, ValueError),
        ({"batch_size": 2, "rank": 0}, ValueError),
    ],
)
def test_bad_options_are_refused(sample, options, error):
    with pytest.raises(error):
        bl.Loader(sample, **options)


def test_numpy_integers_are_accepted(sample):
    assert len(bl.Loader(sample, np.int64(5), seed=np.uint32(1))) == 4


def test_labels_are_counted_for_each_step_and_rank(numbers):
    loaders = [bl.Loader(numbers, 8, shuffle=True, rank=r, world_size=2) for r in range(2)]
    counts = loaders[0].label_counts()["labels"]
    assert counts.T.tolist() == [[(b["labels"] != -100).sum() for b in it] for it in loaders]


def test_a_training_batch_with_no_labels_is_a_warning(write):
    path = write(conllu("1|a|X|0", "", "1|b|_|0"))
    dataset = bl.Dataset(path, bl.Tokenizer.bytes(), bl.Labels.fit(path, "upos"))
    with pytest.warns(UserWarning, match="NaN"):
        list(bl.Loader(dataset, 1, shuffle=True))
