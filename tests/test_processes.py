"""Import, pickling, fork, signals and memory: what shows only at the level of a process."""

import pickle
import sys
import textwrap

import pytest
from helpers import SAMPLE, as_lists, run_python

import batchloom as bl
from batchloom import _native

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")

PRELUDE = f"""
import os, random, signal, sys, threading, time
import batchloom as bl
tokenizer = bl.Tokenizer.load({str(SAMPLE / "tokenizer")!r})
corpus = bl.read({str(SAMPLE / "train.conllu")!r})
dataset = bl.Dataset(corpus, tokenizer, bl.Labels.fit(corpus, "upos"))
def status(name):
    return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(name))
"""


def run(code, *arguments):
    return run_python(PRELUDE + textwrap.dedent(code), *arguments, timeout=240)


@linux
def test_neither_importing_nor_unpickling_starts_anything(sample, tmp_path):
    (tmp_path / "loader").write_bytes(pickle.dumps(bl.Loader(sample, 4)))
    code = """
        import pickle, sys
        import batchloom
        loader = pickle.load(open(sys.argv[1], "rb"))
        loaded = "libbatchloom" in open("/proc/self/maps").read()
        print({"torch", "pyarrow"} & set(sys.modules), loaded)
        print(len(list(loader)))
    """
    assert run_python(code, tmp_path / "loader") == "set() False\n4\n"


def test_everything_pickles(sample):
    def copy(thing):
        return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(thing))))

    loader = bl.Loader(sample, 4, shuffle=True, extras=["offsets"])
    rebuilt = bl.Dataset(copy(sample.corpus), copy(sample.tokenizer), copy(sample.labels))
    assert as_lists(bl.Loader(rebuilt, 4)) == as_lists(bl.Loader(sample, 4))
    assert copy(sample).report() == sample.report()
    assert as_lists(copy(loader)) == as_lists(loader)
    batches = iter(loader)
    next(batches)
    assert as_lists(copy(batches)) == as_lists(batches)
    assert as_lists([copy(sample.collator())([copy(sample[3])])]) == as_lists(
        [sample.collate([sample[3]])]
    )
    error = copy(bl.DataError("bad", "a.conllu", 3))
    assert (str(error), error.path, error.line) == ("bad", "a.conllu", 3)


def test_stale_and_mistaken_handles_are_errors(sample):
    stale = _native.call("dataset.corpus", dataset=sample._handle)["handle"]
    _native.Lease(stale)
    for handle in stale, sample.labels._handle:
        with pytest.raises(ValueError, match="stale"):
            _native.call("corpus.column", corpus=handle, name="form")


def test_a_panic_does_not_cross_into_python():
    code = """
        try:
            bl._native.call("dataset.lengths", dataset=None)
        except bl.Error as error:
            print(str(error).partition(":")[0])
    """
    assert run(code) == "internal error\n"


@linux
def test_forks_work_while_other_threads_are_in_the_library():
    code = """
        import pyarrow as pa
        def total(): return sum(int(b["input_ids"].sum()) for b in bl.Loader(dataset, 3))
        def churn():
            while True:
                list(bl.Loader(bl.Dataset(corpus, tokenizer), 1))
        def in_child(depth):
            held = [bl.Loader(dataset, 3).peek()]
            held.append(pa.array(held[0]))
            if (pid := os.fork()) == 0:
                signal.alarm(60)
                held.clear()
                os._exit(total() != expected or (depth > 0 and in_child(depth - 1)))
            return os.waitpid(pid, 0)[1] != 0
        expected = total()
        for _ in range(2):
            threading.Thread(target=churn, daemon=True).start()
        print(sum(in_child(depth=2 * (i % 20 == 0)) for i in range(int(sys.argv[1]))))
    """
    assert run(code, 100) == "0\n"


@linux
def test_ctrl_c_ends_a_call_that_would_never_return(tmp_path):
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.mkfifo(sys.argv[1])
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            bl.read(sys.argv[1])
        except KeyboardInterrupt:
            print("interrupted", len(list(bl.Loader(dataset, 4))))
    """
    assert run(code, tmp_path / "pipe.conllu") == "interrupted 4\n"


@linux
def test_ten_thousand_abandoned_passes_leak_nothing():
    code = """
        rng, kept = random.Random(0), []
        def passes(n):
            for _ in range(n):
                for batch in bl.Loader(dataset, 2, shuffle=True):
                    kept.append(batch)
                    if len(kept) > 50:
                        kept.pop(rng.randrange(50))
                    if rng.random() < 0.3:
                        break
            time.sleep(0.1)
            return status("VmRSS") // 1024, status("Threads"), len(os.listdir("/proc/self/fd"))
        print(*(after - before for before, after in zip(passes(1000), passes(10_000))))
    """
    megabytes, threads, descriptors = map(int, run(code).split())
    assert megabytes < 8
    assert threads <= 3
    assert descriptors == 0


@linux
def test_the_main_job_allocates_a_flat_small_multiple_of_the_file(data, hub, tmp_path):
    path = tmp_path / "ewt.conllu"
    path.write_bytes(b"".join(p.read_bytes() for p in sorted(data.glob("ud/en_ewt*"))))
    code = """
        import sys, batchloom as bl
        def peak():
            # How much of the library's code the kernel maps depends on its page cache.
            kb = {l.split(":")[0]: l.split()[1] for l in open("/proc/self/status") if "kB" in l}
            return 1024 * (int(kb["VmHWM"]) - int(kb["RssFile"]))
        bare = peak()
        tokenizer, corpus = bl.Tokenizer.load(sys.argv[1]), bl.read(sys.argv[2])
        labels = bl.Labels.fit(corpus, upos="upos", feats="feats", deprel="deprel")
        loader = bl.Loader(bl.Dataset(corpus, tokenizer, labels), 32, shuffle=True)
        for epochs in 5, 95:
            for _ in range(epochs):
                for batch in loader:
                    pass
            print(peak() - bare)
    """
    early, late = map(int, run_python(code, hub("google-bert/bert-base-cased"), path).split())
    assert late < 2.6 * path.stat().st_size
    assert late < 1.15 * early


def test_the_interpreter_exits_cleanly_with_work_in_hand():
    code = """
        import pyarrow as pa
        batches = iter(bl.Loader(dataset, 1))
        held = next(batches)
        exported = pa.array(held), held.__arrow_c_array__()
        print("done")
    """
    assert run(code) == "done\n"


@linux
def test_what_does_not_fit_is_an_error_and_not_a_crash(tmp_path):
    code = """
        import resource, zstandard
        with open(sys.argv[1] + "/sparse.conllu", "wb") as file:
            file.truncate(1 << 36)
        with zstandard.open(sys.argv[1] + "/bomb.conllu.zst", "wb") as file:
            for _ in range(2048):
                file.write(b"\\n" * 2**20)
        resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") * 1024 + 2**30,) * 2)
        for attempt in (
            lambda: bl.read(sys.argv[1] + "/sparse.conllu"),
            lambda: bl.read(sys.argv[1] + "/bomb.conllu.zst"),
            lambda: bl.Loader(dataset, 16, pad_to=2**24).peek(),
            lambda: len(bl.Loader(dataset, 4, rank=0, world_size=2**40)),
        ):
            try:
                attempt()
            except (MemoryError, ValueError) as error:
                print(type(error).__name__)
    """
    assert run(code, tmp_path).split() == ["MemoryError"] * 3 + ["ValueError"]
