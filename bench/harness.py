"""Times contenders side by side, each run in a fresh process, once their outputs agree.

A benchmark script declares its jobs and calls `main(jobs)`:

    def ours(path):                     # set-up, outside the clock
        return lambda: bl.read(path)    # the work that is timed

    main([Job("Read EWT", {"batchloom": ours, "conllu": theirs}, digest=..., args=(path,))])

Arguments on the command line pick the jobs whose names contain them.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("BATCHLOOM_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
SCRATCH = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "batchloom" / "bench"
MOST_ROUNDS = 21


@dataclass
class Job:
    name: str
    contenders: dict[str, Callable[..., Callable[[], Any]]]
    """By name, batchloom first. Each takes `args` and returns the work to time."""
    digest: Callable[[str, Any], Any]
    """Turns a contender's name and result into a value whose repr all must share."""
    args: tuple[Any, ...] = ()
    target: float | None = None
    """The ratio to reach against the fastest rival that agrees."""


def scratch_file(name: str, make: Callable[[], bytes]) -> Path:
    """An input that is made once and kept outside the checkout."""
    path = SCRATCH / name
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(name + ".draft")
        draft.write_bytes(make())
        draft.replace(path)
    return path


def treebanks(pattern: str) -> Path:
    """The treebanks whose names start with `pattern`, as one file."""
    paths = sorted(DATA.glob(f"ud/{pattern}*.conllu"))
    if not paths:
        sys.exit(f"no treebanks in {DATA}/ud; set BATCHLOOM_DATA")
    return scratch_file(
        f"ud-{pattern or 'all'}.conllu", lambda: b"".join(map(Path.read_bytes, paths))
    )


def _child(job: Job, contender: str, mode: str) -> None:
    work = job.contenders[contender](*job.args)
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    if mode == "time":
        print(seconds)
    else:
        print(json.dumps(hashlib.sha256(repr(job.digest(contender, result)).encode()).hexdigest()))


def _compare(job: Job, seconds: float) -> None:
    def run(contender: str, mode: str) -> Any:
        command = [sys.executable, sys.argv[0], "--child", job.name, contender, mode]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])

    def ratio(rival: str) -> float:
        return statistics.median(r[rival] / r[ours] for r in rounds if rival in r)

    def ms(contender: str) -> str:
        return f"{1e3 * statistics.median(r[contender] for r in rounds if contender in r):,.1f}"

    ours, *rivals = job.contenders
    digests = {name: run(name, "check") for name in job.contenders}
    agreeing = [name for name in rivals if digests[name] == digests[ours]]
    if not agreeing:
        sys.exit(f"{job.name}: no rival gives the same output as {ours}")
    deadline = time.monotonic() + seconds
    rounds = [{name: run(name, "time") for name in job.contenders}]
    close = [name for name in agreeing if ratio(name) < 2 * min(map(ratio, agreeing))]
    while len(rounds) < MOST_ROUNDS and time.monotonic() < deadline:
        rounds.append({name: run(name, "time") for name in [ours, *close]})

    fastest, target = min(agreeing, key=ratio), ""
    if job.target:
        target = f"{job.target:g}×" + ("" if ratio(fastest) >= job.target else ", missed")
    others = ", ".join(
        f"{name} {ratio(name):,.1f}×" + ("" if name in agreeing else " (wrong output)")
        for name in sorted(rivals, key=ratio)
        if name != fastest
    )
    timings = ms(ours), fastest, ms(fastest), f"{ratio(fastest):,.1f}×"
    print("|", " | ".join([job.name, *timings, target, str(len(rounds)), others]), "|", flush=True)


def main(jobs: Sequence[Job]) -> None:
    """Print a row of the table for each job."""
    parser = argparse.ArgumentParser()
    parser.add_argument("only", nargs="*", help="run the jobs whose names contain all of these")
    parser.add_argument("--seconds", type=float, default=5, help="start rounds for this long")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for job in jobs:
        if options.child:
            if job.name == options.child[0]:
                _child(job, *options.child[1:])
        elif all(part in job.name for part in options.only):
            _compare(job, options.seconds)
