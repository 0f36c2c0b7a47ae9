"""Import, pickling, signals and memory: what shows only at the level of a process."""

import pickle
import signal
import subprocess
import sys

import pytest
from helpers import as_lists, run_python, run_with_sample

import batchloom as bl
from batchloom import _native

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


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
    for arguments in {}, {"dataset": None}:
        with pytest.raises(ValueError, match="needs a handle for dataset"):
            _native.call("dataset.lengths", **arguments)


def test_a_panic_does_not_cross_into_python():
    code = """
        too_short = {"item_size": 1, "shape": [9], "strides": [1], "memory": b"a"}
        loader = bl._native.call("loader.new", arrays=[too_short], order={"batch_size": 1})
        try:
            bl._native.call("loader.take", loader=loader["handle"], rows=9)
        except bl.Error as error:
            print(str(error).partition(":")[0])
    """
    assert run_with_sample(code) == "internal error\n"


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
    assert run_with_sample(code, tmp_path / "pipe.conllu") == "interrupted 4\n"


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
    assert late < 2.45 * path.stat().st_size
    assert late < 1.15 * early


@linux
def test_no_process_leaves_its_ledger_behind(tmp_path):
    code = """
        import multiprocessing, tempfile, torch
        tempfile.tempdir = sys.argv[1]
        def rank():
            global shared
            shared = bl.Loader(dataset, 4).as_torch()
            print(len(list(shared)), len(os.listdir(sys.argv[1])), flush=True)
        rank()
        forked = multiprocessing.get_context("fork").Process(target=rank)
        forked.start()
        forked.join()
    """
    assert run_with_sample(code, tmp_path) == "4 1\n4 2\n"
    assert not list(tmp_path.iterdir())


@linux
@pytest.mark.parametrize("lacking", ["Python", "the C library"])
def test_a_forked_child_needs_no_memfd_create(lacking):
    code = """
        import ctypes
        vars(os).pop("memfd_create", None)
        if sys.argv[1] != "Python":
            ctypes.CDLL.memfd_create = None
        if os.fork() == 0:
            print(len(list(bl.Loader(dataset, 4))))
        else:
            os.wait()
    """
    assert run_with_sample(code, lacking) == "4\n"


@linux
@pytest.mark.parametrize("attempt", ["len(loader)", "loader.peek()", "iter(loader).take(1)"])
def test_ctrl_c_is_heard_while_a_huge_epoch_is_planned(attempt):
    code = f"""
        import numpy as np
        loader = bl.Loader(bl.Arrays(np.zeros(60_000_000, np.uint8)), 1, shuffle=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            {attempt}
        except KeyboardInterrupt:
            # Only a call that is still at work leaves a thread to wait for it.
            print(threading.active_count())
    """
    assert run_with_sample(code) == "2\n"


@linux
@pytest.mark.parametrize(
    ("steps", "reported"),
    [
        ("on(); load()", True),
        ("load(); on(); use()", True),
        ("load(); on(); use(); off(); on(); use()", True),
        ("load(); on(); use(); off(); on(); use(); off()", False),
    ],
)
def test_faulthandler_hears_of_the_bus_errors_that_are_not_ours(sample, tmp_path, steps, reported):
    code = f"""if True:
        import faulthandler, glob, mmap, os, resource, batchloom as bl
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        on, off, use = faulthandler.enable, faulthandler.disable, bl.Tokenizer.bytes
        def load():
            global loaded
            loaded = bl.Dataset.load(".")
        use(); {steps}
        with open(glob.glob("*.arrow")[0], "r+b") as file:
            mapped = mmap.mmap(file.fileno(), 0)
            file.truncate(0)
        try:
            loaded.lengths
        except bl.DataError:
            print("ours", flush=True)
        mapped[0]
    """
    sample.save(tmp_path)
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.returncode) == ("ours\n", -signal.SIGBUS)
    assert ("Fatal Python error: Bus error" in done.stderr) == reported


def test_texts_may_leave_their_list_while_they_are_encoded():
    """Only a Python without the GIL lets another thread run then."""
    code = """
        import threading, batchloom as bl
        tokenizer, texts, done = bl.Tokenizer.bytes(), ["a" * 600] * 50, threading.Event()
        def replace():
            while not done.is_set():
                for i in range(50):
                    texts[i] = "".join(["a"] * 600)
                    "".join(["b"] * 600)
        threading.Thread(target=replace, daemon=True).start()
        print(all((tokenizer.encode_batch(texts).ids == 97).all() for _ in range(300)))
        done.set()
    """
    assert run_python(code) == "True\n"
