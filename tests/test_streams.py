import gzip
import itertools
import json
import random

import pytest
from helpers import as_lists, conllu, order_of
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import batchloom as bl

ORDERS = [{"batch_size": 64}, {"max_tokens": 400}]


@pytest.fixture(scope="module", params=["a.conllu", "a.conllu.gz"])
def both(request, tmp_path_factory):
    """One corpus of 9,000 sentences, some of them split, streamed and in memory."""
    rng = random.Random(0)
    text = "".join(
        conllu(
            *(f"{i + 1}|w{rng.randrange(99)}|{'AB'[i % 2]}|0" for i in range(rng.randint(1, 5))), ""
        )
        for _ in range(9000)
    ).encode()
    path = tmp_path_factory.mktemp("stream") / request.param
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    corpora = bl.read(path, stream=True), bl.read(path)
    labels = bl.Labels.fit(corpora[1], "upos")
    return [bl.Dataset(corpus, bl.Tokenizer.bytes(), labels, max_length=12) for corpus in corpora]


def shuffled(stream, order, **options):
    return bl.Loader(stream, **order, shuffle=True, shuffle_buffer=3000, **options)


def test_an_unshuffled_stream_gives_the_same_batches(both):
    stream, whole = both
    options = {"batch_size": 50, "extras": ["offsets"]}
    assert as_lists(bl.Loader(stream, **options, shuffle_buffer=777)) == as_lists(
        bl.Loader(whole, **options)
    )
    assert stream.report() == whole.report()


@pytest.mark.parametrize("order", ORDERS)
def test_ranks_share_every_row_in_a_new_order_each_epoch(both, order):
    stream, whole = both
    loaders = [shuffled(stream, order, rank=rank, world_size=3) for rank in range(3)]
    epochs = [[order_of(loader) for loader in loaders] for _ in range(2)]
    for ranks in epochs:
        assert len({len(batches) for batches in ranks}) == 1
        assert sorted(i for batches in ranks for rows in batches for i in rows) == list(
            range(len(whole))
        )
    assert epochs[0] != epochs[1]
    for batch in itertools.islice(loaders[1], 0, None, 9):
        assert as_lists([batch]) == as_lists([whole.collate([whole[i] for i in batch.index])])


def test_drop_last_drops_only_the_streams_last_batch(both):
    stream, whole = both
    sizes = [len(rows) for rows in order_of(shuffled(stream, ORDERS[0], drop_last=True))]
    assert sizes == [64] * (len(whole) // 64)


@pytest.mark.parametrize("order", [{"batch_size": 300}, {"max_tokens": 2500}])
def test_a_restore_at_every_step(both, order):
    loader = shuffled(both[0], order, rank=1, world_size=2)
    states, expected = [], []
    for batch in loader:
        expected.append(batch.index.tolist())
        states.append(json.loads(json.dumps(loader.state_dict())))
    assert states[-1]["window"]["part"] != states[0]["window"]["part"]
    for step, state in enumerate(states, 1):
        resumed = shuffled(both[0], order, rank=1, world_size=2)
        resumed.load_state_dict(state)
        assert order_of(resumed) == expected[step:]
    other = shuffled(both[0], order)
    other.load_state_dict(states[3])
    with pytest.raises(ValueError, match="2 ranks"):
        list(other)


def test_workers_and_their_states(both):
    expected = order_of(shuffled(both[0], ORDERS[0]))

    def make(kind):
        return kind(shuffled(both[0], ORDERS[0]).as_torch(), batch_size=None, num_workers=2)

    assert order_of(make(DataLoader)) == expected
    first, resumed = make(StatefulDataLoader), make(StatefulDataLoader)
    assert order_of(itertools.islice(first, 101)) == expected[:101]
    resumed.load_state_dict(first.state_dict())
    assert order_of(resumed) == expected[101:]


def test_a_saved_stream_is_the_dataset(both, tmp_path):
    stream, whole = both
    stream.save(tmp_path)
    loaded = bl.Dataset.load(tmp_path)
    assert loaded.sources.tolist() == whole.sources.tolist()
    assert as_lists(bl.Loader(loaded, 99, shuffle=True)) == as_lists(
        bl.Loader(whole, 99, shuffle=True)
    )


def test_a_stream_has_no_length(both):
    stream = both[0]
    for attempt in lambda: len(stream), lambda: stream[0], lambda: len(bl.Loader(stream, 2)):
        with pytest.raises(TypeError, match="save it"):
            attempt()


def test_bad_data_stops_a_pass_with_its_line(write):
    path = write(conllu("1|a|X|0", "") * 9000 + conllu("2|b|X|0"))
    loader = bl.Loader(bl.Dataset(bl.read(path, stream=True), bl.Tokenizer.bytes()), 10)
    with pytest.raises(bl.DataError) as caught:
        list(loader)
    assert caught.value.line == 18_001
