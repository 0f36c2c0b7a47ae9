"""A real local Ray that keeps to loopback, with its driver in a process of its own."""

import concurrent.futures
import functools
import importlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest


def _start(folder):
    assert "ray" not in sys.modules, "Ray reads its settings when it is imported"
    # Without this file Ray asks the clouds' metadata addresses where it runs,
    # even with usage statistics and the dashboard off.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ.update(
        HOME=folder,
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, 127.0.0.1 and no probe for another
        RAY_USAGE_STATS_ENABLED="0",
        RAY_DATA_DISABLE_PROGRESS_BARS="1",
        PYTHONPATH=os.pathsep.join(sys.path),
        OMP_NUM_THREADS="1",
    )
    import ray

    ray.init(
        address="local",
        num_cpus=3,
        num_gpus=0,
        resources={"TPU": 0},  # a machine with one would ask a metadata address for its type
        object_store_memory=200 << 20,
        include_dashboard=False,
        log_to_driver=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )


def _stop():
    import ray

    ray.shutdown()


@pytest.fixture(scope="module")
def local_ray():
    """The driver's process."""
    folder = tempfile.mkdtemp()  # pytest's folders are too deep for the paths of sockets
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, _start, (folder,)) as process:
        yield process
        process.submit(_stop).result()
    shutil.rmtree(folder, ignore_errors=True)


def _run(module, name, arguments):
    getattr(importlib.import_module(module), name).__wrapped__(driver=None, **arguments)


def in_driver(test):
    """Run a test in the process that its fixture `driver` is."""

    @functools.wraps(test)
    def submit(driver, **arguments):
        driver.submit(_run, test.__module__, test.__name__, arguments).result()

    return submit
