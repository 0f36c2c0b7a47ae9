"""Long and rough use. BATCHLOOM_THOROUGH=1 runs it at full size; `pytest -s` shows the figures."""

import sys
import textwrap

import pytest
from helpers import THOROUGH, run_with_sample

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")

EPOCHS = 10_000 if THOROUGH else 800
FORKS = [250] * 4 if THOROUGH else [60]
INTERRUPTS = 1000 if THOROUGH else 200
EXITS = 40 if THOROUGH else 3

# A soak defines work(n). This prints what n rounds of it add to a process that is warmed up.
GROWTH = """
def use():
    time.sleep(1.3)  # the core gives memory back a second after an object is dropped
    return status("RssAnon") // 1024, status("Threads"), len(os.listdir("/proc/self/fd"))
rounds = int(sys.argv[1])
work(rounds // 4)
before = use()
work(rounds)
print(*(after - before for before, after in zip(before, use())))
"""


def assert_flat(code, rounds, *arguments, allowance=8):
    grown = run_with_sample(textwrap.dedent(code) + GROWTH, rounds, *arguments)
    megabytes, threads, descriptors = map(int, grown.split())
    print(f"{rounds} rounds: {megabytes:+} MB, {threads:+} threads, {descriptors:+} descriptors")
    assert megabytes < allowance
    assert threads <= 4  # Go keeps the most that it has ever needed at once
    assert descriptors == 0


SOURCES = {
    "memory": "dataset",
    "saved": "dataset.save(sys.argv[2]) or bl.Dataset.load(sys.argv[2])",
    "stream": "bl.Dataset(bl.read(path, stream=True), tokenizer, dataset.labels)",
}


@pytest.mark.parametrize("source", SOURCES)
def test_threads_abandon_epochs_and_keep_batches(tmp_path, source):
    code = f"""
        from concurrent.futures import ThreadPoolExecutor
        data = {SOURCES[source]}
        keys = "input_ids", "labels"
        rows = [[row[key].tolist() for key in keys] for row in dataset]
        shared, kept = bl.Loader(data, 2, shuffle=True), []
        def check(batch):
            for i, row in enumerate(batch.index):
                real = batch["attention_mask"][i] == 1
                assert [batch[key][i][real].tolist() for key in keys] == rows[row]
        def epoch(seed):
            rng = random.Random(seed)
            loader = shared if seed % 2 else bl.Loader(data, rng.randint(1, 9), shuffle=True)
            for batch in loader:
                kept.insert(rng.randrange(100), batch)
                if len(kept) > 100:
                    check(kept.pop(rng.randrange(90)))
                if rng.random() < 0.3:
                    break
        def work(n):
            with ThreadPoolExecutor(3) as threads:
                for first in range(0, n, 100):
                    list(threads.map(epoch, range(first, first + 100)))
    """
    assert_flat(code, EPOCHS, tmp_path)


def test_threads_share_one_pass():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        loader = bl.Loader(dataset, 1, shuffle=True)
        def work(n):
            with ThreadPoolExecutor(3) as threads:
                for _ in range(n):
                    shares = threads.map(list, [iter(loader)] * 3)
                    rows = sorted(batch.index[0] for share in shares for batch in share)
                    assert rows == list(range(len(dataset)))
    """
    assert_flat(code, EPOCHS)


def test_ctrl_c_at_any_moment(tmp_path):
    code = """
        open(sys.argv[2], "w").write(open(path).read() * 100)
        texts = [f"{n} trains left the station" for n in range(5000)]
        large = bl.Dataset(sys.argv[2], tokenizer, dataset.labels)
        stream = bl.Dataset(bl.read(sys.argv[2], stream=True), tokenizer, dataset.labels)
        def total(data, **options):
            return sum(int(b["input_ids"].sum()) for b in bl.Loader(data, 200, **options))
        jobs = [
            lambda: len(bl.read(sys.argv[2])),
            lambda: len(bl.Dataset(large.corpus, tokenizer)),
            lambda: int(tokenizer.encode_batch([text + "." for text in texts]).ids.sum()),
            lambda: total(large, pad_to=128),
            lambda: total(stream),
        ]
        expected, rng = [job() for job in jobs], random.Random(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 0.001)  # press again
        def work(n):
            for i in range(n):
                try:
                    signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.0001, 0.01))
                    while True:
                        assert jobs[i % len(jobs)]() == expected[i % len(jobs)]
                except KeyboardInterrupt:
                    pass
    """
    # An interrupt in the microseconds between a result and its wrapper still loses that object.
    assert_flat(code, INTERRUPTS, tmp_path / "large.conllu", allowance=12 + INTERRUPTS // 100)


@pytest.mark.parametrize("forks", FORKS)
def test_forks_while_other_threads_are_in_the_library(forks):
    code = """
        import pyarrow as pa
        stream = bl.Dataset(bl.read(path, stream=True), tokenizer)
        def total(data): return sum(int(b["input_ids"].sum()) for b in bl.Loader(data, 3))
        def use_everything():
            fresh = bl.Dataset(corpus, tokenizer)
            ids = tokenizer.encode("The train left."), fresh[0]["input_ids"].tolist()
            return total(dataset), total(stream), fresh.lengths.tolist(), ids
        def churn():
            while True:
                use_everything()
        def in_child(depth):
            held = [bl.Loader(dataset, 3).peek()]
            held.append(pa.array(held[0]))
            if (pid := os.fork()) == 0:
                signal.alarm(60)
                held.clear()
                os._exit(use_everything() != expected or (depth > 0 and in_child(depth - 1)))
            return os.waitpid(pid, 0)[1] != 0
        expected = use_everything()
        for _ in range(2):
            threading.Thread(target=churn, daemon=True).start()
        print(sum(in_child(depth=2 * (i % 20 == 0)) for i in range(int(sys.argv[1]))))
    """
    assert run_with_sample(code, forks) == "0\n"


# Damages a file in each way during an epoch, and prints what that epoch and the next give.
DAMAGE = """
import faulthandler, glob, hashlib
import numpy as np
folder, texts = sys.argv[1], [f"line {n} of the text" for n in range(30_000)]
def rewrite(file, change, suffix=""):
    data = change(open(file, "rb").read())
    with open(file + suffix, "wb") as out:
        out.write(data)
    os.utime(file + suffix, (0, 0))  # as copying does; the clock alone may not have moved on
    os.replace(file + suffix, file)
damages = {
    "emptied": lambda file: os.truncate(file, 0),
    "halved": lambda file: os.truncate(file, os.path.getsize(file) // 2),
    "clipped": lambda file: os.truncate(file, os.path.getsize(file) - 1500),
    "rewritten": lambda file: rewrite(file, lambda data: data.replace(b"t", b"x")[::-1]),
    "replaced": lambda file: rewrite(file, lambda data: data.replace(b"t", b"x"), ".new"),
    "removed": os.remove,
}
def digest(batches):
    return hashlib.md5(np.concatenate([b["input_ids"].ravel() for b in batches])).digest()
def outcome(batches):
    try:
        return "old" if digest(batches()) == expected else "WRONG"
    except (bl.DataError, FileNotFoundError):
        return "error"
for name, damage in damages.items():
    data, file = open_data(f"{folder}/{name}")
    loader = bl.Loader(data, 500, shuffle_buffer=500)
    expected = digest(loader)
    faulthandler.enable()  # takes over SIGBUS, as several libraries do
    rest = iter(loader)
    first = next(rest)
    damage(file)
    print(outcome(lambda: [first, *rest]), outcome(lambda: loader))
    faulthandler.disable()
"""


def outcomes(opening, folder):
    printed = run_with_sample(textwrap.dedent(opening) + DAMAGE, folder)
    return [line.split() for line in printed.splitlines()]


@pytest.mark.parametrize("stream", [False, True])
def test_a_source_that_is_damaged_in_use(tmp_path, stream):
    opening = f"""
        def open_data(file):
            with open(file, "w") as out:
                print(*texts, sep="\\n", file=out)
            source = bl.read(file, format="text", stream={stream})
            return bl.Dataset(source, bl.Tokenizer.bytes()), file
    """
    if stream:
        assert outcomes(opening, tmp_path) == [["error", "error"]] * 4 + [["old", "error"]] * 2
    else:
        assert outcomes(opening, tmp_path) == [["old", "old"]] * 6


def test_a_saved_dataset_that_is_damaged_in_use(tmp_path):
    opening = """
        def open_data(folder):
            bl.Dataset(bl.Corpus.from_texts(texts), bl.Tokenizer.bytes()).save(folder)
            return bl.Dataset.load(folder), glob.glob(folder + "/*.arrow")[0]
    """
    assert outcomes(opening, tmp_path) == [["error", "error"]] * 4 + [["old", "old"]] * 2


def test_a_saved_dataset_that_is_cut_under_a_forked_child(tmp_path):
    code = """
        import glob
        dataset.save(sys.argv[1])
        loaded = bl.Dataset.load(sys.argv[1])
        if os.fork() == 0:
            loader = bl.Loader(loaded, 4)
            os.truncate(glob.glob(sys.argv[1] + "/*.arrow")[0], 2000)
            again = sys.argv[1] + "/again"
            for attempt in loader.peek, lambda: loaded.sources, lambda: loaded.save(again):
                try:
                    attempt()
                except bl.DataError as error:
                    print("cut short" in str(error), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_with_sample(code, tmp_path) == "True\n" * 3


def test_the_interpreter_exits_cleanly_with_work_in_hand():
    code = """
        import numpy as np, pyarrow as pa
        os.dup2(1, 2)  # whatever is said on the way out
        def forever(job):
            while True:
                job()
        stream = bl.Dataset(bl.read([path] * 200, stream=True), tokenizer)
        for job in (
            lambda: list(bl.Loader(stream, 3)),
            lambda: list(bl.Loader(bl.Arrays(np.ones((500, 5000))), 100)),
            lambda: tokenizer.encode_batch([f"{n} trains" for n in range(5000)]),
        ):
            threading.Thread(target=forever, args=(job,), daemon=True).start()
        arrays = bl.Arrays(np.ones((99, 10**5)))
        passes = [iter(bl.Loader(data, 1)) for data in (dataset, stream, arrays)]
        held = [next(batches) for batches in passes]
        held += pa.array(held[0]), held[0].__arrow_c_array__(), held  # a cycle, too
        time.sleep(int(sys.argv[1]) / 1000)
        print("done")
    """
    for milliseconds in range(EXITS):
        assert run_with_sample(code, milliseconds) == "done\n"
