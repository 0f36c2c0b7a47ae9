"""Two real ranks of torch.distributed, joined by gloo on loopback, which run a module's jobs."""

import concurrent.futures
import datetime
import multiprocessing
import os
import tempfile

import pytest
import torch
from torch import distributed

RANKS = 2


def join(folder):
    """Start the process group. The ranks meet in a file, since a TCP store listens everywhere."""
    distributed.init_process_group(
        "gloo",
        init_method=f"file://{folder}/group",
        rank=int(os.environ["RANK"]),
        world_size=RANKS,
        timeout=datetime.timedelta(seconds=90),
    )


def _start(rank, folder):
    # What torchrun sets, and so what Accelerate and Lightning look for.
    os.environ.update(
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        GROUP_RANK="0",
        WORLD_SIZE=str(RANKS),
        LOCAL_WORLD_SIZE=str(RANKS),
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT="0",
        TORCHELASTIC_RUN_ID="test",
        OMP_NUM_THREADS="1",
        GLOO_SOCKET_IFNAME="lo",
    )
    torch.set_num_threads(1)
    join(folder)


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    """Gives a function that runs `job(*arguments)` on both ranks, and lists what they return."""
    context, ranks = multiprocessing.get_context("spawn"), []

    def stop():
        for rank, pid in ranks:
            os.kill(pid.result(), 9)  # it may be waiting for a rank that has failed
            rank.shutdown()
        ranks.clear()

    def run(job, *arguments):
        if not ranks:
            folder = tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp())
            for number in range(RANKS):
                rank = concurrent.futures.ProcessPoolExecutor(1, context, _start, (number, folder))
                ranks.append((rank, rank.submit(os.getpid)))
        results = [rank.submit(job, *arguments) for rank, _ in ranks]
        try:
            for result in concurrent.futures.as_completed(results):
                result.result()
        except BaseException:
            stop()
            raise
        return [result.result() for result in results]

    yield run
    stop()
