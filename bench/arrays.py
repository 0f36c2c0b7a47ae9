"""One shuffled epoch over arrays in memory, for small rows and for large ones."""

import numpy as np
from harness import Job, main

BATCH_SIZE = 32


def contender(make_epoch, needs_torch=False):
    def set_up(rows, row_bytes):
        import batchloom as bl

        if needs_torch:
            import torch  # noqa: F401
        bl.Tokenizer.bytes()  # loads the library, as importing does for the rivals
        x = np.random.default_rng(0).random((rows, row_bytes // 4), np.float32)
        y = np.arange(rows)

        def work():
            for _ in make_epoch(x, y):
                pass
            return make_epoch(x, y)

        return work

    return set_up


def ours(tensors):
    def epoch(x, y):
        import batchloom as bl

        yield from bl.Loader(bl.Arrays(x, y), BATCH_SIZE, shuffle=True, tensors=tensors)

    return contender(epoch, needs_torch=tensors == "pt")


def fancy_indexing(x, y):
    order = np.random.default_rng(0).permutation(len(x))
    for start in range(0, len(x), BATCH_SIZE):
        rows = order[start : start + BATCH_SIZE]
        yield x[rows], y[rows]


def tensor_dataset(x, y):
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    data = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    yield from DataLoader(data, BATCH_SIZE, shuffle=True)


def digest(_contender, batches):
    return sorted(
        pair for x, y in batches for pair in zip(y.tolist(), x[:, -1].tolist(), strict=True)
    )


if __name__ == "__main__":
    jobs = []
    for size, shape in ("64 B", (200_000, 64)), ("150 KB", (2_000, 150_000)):
        numpy = {"batchloom": ours("np"), "NumPy indexing": contender(fancy_indexing)}
        torch = {"batchloom": ours("pt"), "TensorDataset": contender(tensor_dataset, True)}
        jobs += [
            Job(f"Arrays, rows of {size}", numpy, digest, shape, target=1),
            Job(f"Arrays as tensors, rows of {size}", torch, digest, shape, target=10),
        ]
    main(jobs)
