import gc
import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import batchloom as bl

CUBE = np.arange(50 * 6 * 4).reshape(50, 6, 4)


def check(array, **options):
    """Each batch must equal NumPy's own indexing by the row numbers batched beside it."""
    seen = []
    for rows, index in bl.Loader(bl.Arrays(array, np.arange(len(array))), shuffle=True, **options):
        assert rows.dtype == array.dtype
        assert rows.flags.writeable
        np.testing.assert_array_equal(rows, array[index], strict=True)
        seen += index.tolist()
    assert sorted(seen) == list(range(len(array))) != seen


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", ">i4", "u8", "c16", "g"])
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a[:, 0, 0],
        lambda a: a[::-2, 1::2, ::-1],
        lambda a: a[:, :, :3],
        lambda a: a[:, :0],
        lambda a: a.transpose(0, 2, 1),
        np.asfortranarray,
        lambda a: np.broadcast_to(a[:, :1], (50, 3, 4)),
    ],
)
def test_any_type_and_layout(dtype, view):
    check(view(CUBE.astype(dtype)), batch_size=7)


def test_large_rows_from_a_mapped_file(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).integers(0, 255, (40, 150_000), np.uint8))
    check(np.load(tmp_path / "x.npy", mmap_mode="r"), batch_size=16)


def test_a_batch_has_the_structure_given():
    a = np.arange(4)
    data = bl.Arrays([a, (a + 1,)], {"y": torch.arange(4) * 2})
    [first, (second,)], target = batch = bl.Loader(data, 3, tensors="pt").peek()
    assert [type(batch), type(batch[0]), type(batch[0][1])] == [tuple, list, tuple]
    assert [t.tolist() for t in (first, second, target["y"])] == [[0, 1, 2], [1, 2, 3], [0, 2, 4]]


@pytest.mark.parametrize(
    ("rows", "size", "drop_last", "sizes"),
    [
        (10, 3, False, [3, 3, 3, 1]),
        (10, 3, True, [3, 3, 3]),
        (6, 3, False, [3, 3]),
        (2, 3, False, [2]),
        (2, 3, True, []),
        (0, 3, False, []),
    ],
)
def test_steps_and_usable_examples(rows, size, drop_last, sizes):
    loader = bl.Loader(bl.Arrays(np.arange(rows)), size, drop_last=drop_last)
    assert [len(x) for (x,) in loader] == sizes
    assert (len(loader), loader.num_examples) == (len(sizes), sum(sizes))
    assert iter(loader).has_next() == bool(sizes)


def test_take_mixes_with_next_and_resumes():
    data = bl.Arrays(np.arange(10))
    loader, resumed = bl.Loader(data, 3, drop_last=True), bl.Loader(data, 3, drop_last=True)
    batches = iter(loader)
    assert [next(batches)[0].tolist(), batches.take(2)[0].tolist()] == [[0, 1, 2], [3, 4]]
    resumed.load_state_dict(loader.state_dict())
    assert [x.tolist() for (x,) in resumed] == [[5, 6, 7]]
    assert batches.take(99)[0].tolist() == [5, 6, 7, 8, 9]


def test_arrays_are_ordered_like_a_dataset_on_ranks_and_workers(numbers):
    options = {"batch_size": 4, "shuffle": True, "rank": 1, "world_size": 3}
    loader = pickle.loads(pickle.dumps(bl.Loader(bl.Arrays(np.arange(203)), **options)))
    batches = DataLoader(loader.as_torch(), batch_size=None, num_workers=2)
    expected = [batch.index.tolist() for batch in bl.Loader(numbers, **options)]
    assert [x.tolist() for (x,) in batches] == expected


def test_an_iterator_keeps_its_arrays_alive():
    batches = iter(bl.Loader(bl.Arrays(np.ones((4000, 4000), np.uint8)), 64))
    gc.collect()
    assert sum(int(x.sum()) for (x,) in batches) == 4000 * 4000


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match=r"array 1 has 3, array 2\['y'\] has 2"):
        bl.Arrays(np.zeros(3), {"y": np.zeros(2)})
    for wrong in [1, 2], "text", np.array(["a"]), np.array([None]), []:
        with pytest.raises(TypeError):
            bl.Arrays(wrong)
    for options in {"batch_size": 0}, {"max_tokens": 9}, {"batch_size": 1, "extras": ["index"]}:
        with pytest.raises(ValueError, match=list(options)[-1]):
            bl.Loader(bl.Arrays(np.zeros(3)), **options)
