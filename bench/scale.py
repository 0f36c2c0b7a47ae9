"""Memory and resume at scale, which have no rival to time. Linux only.

The inputs repeat the treebanks, which is fair for memory, though not for speed.
"""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
from harness import SCRATCH, treebanks

import batchloom as bl

MB = 1e6


def kernel_figure(name, file="status", process="self"):
    with open(f"/proc/{process}/{file}") as lines:
        return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(name))


def stream(size):
    path = treebanks("")
    corpus = bl.read([path] * round(size / path.stat().st_size), stream=True)
    labels = bl.Labels.fit(bl.read(path, stream=True), "upos")
    return bl.Dataset(corpus, bl.Tokenizer.load("google-bert/bert-base-multilingual-cased"), labels)


def streaming(megabytes):
    import huggingface_hub.file_download  # noqa: F401

    bare = kernel_figure("VmHWM")
    for _ in bl.Loader(stream(int(megabytes) * MB), 32, shuffle=True):
        pass
    peak = (kernel_figure("VmHWM") - bare) / MB
    print(f"Streaming {megabytes} MB: peak {peak:.0f} MB above the import")


def resume():
    corpus = bl.Corpus.from_texts(map(str, range(1_000_000)))
    dataset = bl.Dataset(corpus, bl.Tokenizer.bytes())
    loader = bl.Loader(dataset, 32, shuffle=True)
    first = loader.state_dict()
    last = {**first, "steps": len(loader) - 1}

    def first_batch(state):
        start = time.perf_counter()
        resumed = bl.Loader(dataset, 32, shuffle=True)
        resumed.load_state_dict(state)
        next(iter(resumed))
        return 1e3 * (time.perf_counter() - start)

    times = np.median([[first_batch(first), first_batch(last)] for _ in range(15)], axis=0)
    print(
        "First batch of a million rows: {:.1f} ms at the start, {:.1f} ms at the end".format(*times)
    )


def workers():
    from torch.utils.data import DataLoader

    folder = SCRATCH / "large"
    stream(5000 * MB).save(folder)
    size = sum(path.stat().st_size for path in folder.iterdir())
    batches = bl.Loader(bl.Dataset.load(folder), 256, shuffle=True).as_torch()
    loader = DataLoader(batches, batch_size=None, num_workers=4, persistent_workers=True)
    for _ in loader:
        pass
    with open(f"/proc/self/task/{os.getpid()}/children") as children:
        own = [
            kernel_figure("Private_Dirty", "smaps_rollup", pid) for pid in children.read().split()
        ]
    print(f"Four forked workers on {size / MB:.0f} MB: at most {max(own) / MB:.0f} MB more each")
    shutil.rmtree(folder)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"streaming": streaming, "resume": resume, "workers": workers}[sys.argv[1]](*sys.argv[2:])
    else:
        for measure in ["streaming", "200"], ["streaming", "2000"], ["resume"], ["workers"]:
            subprocess.run([sys.executable, __file__, *measure], check=True)
