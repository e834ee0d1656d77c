"""Tunes plugins/examples/sgemm.cu with kgauge and with Kernel Tuner, for docs/figures.md#tuning.
It needs a GPU, and kernel_tuner and CuPy from PyPI.

    KGAUGE_BIN=build/kgauge python3 tests/bench/tune_sgemm.py [--seeds N] [--limit SECONDS]

Both check every point, and begin with nothing compiled. A point is good if it is within 2% of the
best that sgemm_space.py finds. kgauge makes its default number of evaluations. Kernel Tuner is
stopped at its first good point, or at its limit. It leaves the GPU idle while it compiles, which is
nearly always, so its seeds run side by side, and take turns to time their points.
"""

import argparse
import contextlib
import fcntl
import importlib
import math
import multiprocessing
import os
import random
import sys
import time
from pathlib import Path
from statistics import median

import sgemm_space

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import Daemon, sgemm

SPACE, SIZES = sgemm.SPACE, sgemm.SIZES
GOOD_SLOWDOWN = 1.02


class GoodPointError(Exception):
    """Stops Kernel Tuner."""


def point_of(params):
    return tuple(params[name] for name in SPACE)


def with_kgauge(**request):
    """The run, and when each point's result was first seen."""
    with Daemon() as daemon:
        daemon.upload(sgemm.SOURCE)
        daemon.run(kernel="vector_add/naive", iterations=1)
        start, seen = time.perf_counter(), []
        run = daemon.submit(**sgemm.REQUEST, **request)
        while run["state"] in ("queued", "running"):
            time.sleep(0.05)
            run = daemon.get("/runs?limit=1").json["runs"][0]
            seen += [time.perf_counter() - start] * (run["progress"]["done"] - len(seen))
        total_s = time.perf_counter() - start
        run = daemon.get(f"/runs/{run['id']}").json
    print(f"kgauge {request}: {total_s:.1f} s, {run['counts']}")
    if run["state"] != "done":
        sys.exit(f"the run has {run['state']}: {run.get('message')}")
    return run, list(zip((point_of(each["params"]) for each in run["results"]), seen, strict=True))


def with_kernel_tuner(seed, limit_s, strategy, slowdown):
    import cupy
    import kernel_tuner
    import numpy

    rules = [
        rule.upper().replace("&&", "and").replace("/", "//").replace("MIN", "min")
        for rule in sgemm_space.VARIANT["constraints"][1:]
    ]
    allows = compile(
        " and ".join([*rules, "block_size_x == BM * BN // (TM * TN)"]), "rules", "eval"
    )
    values = {name.upper(): each for name, each in SPACE.items()} | {
        "block_size_x": [64, 128, 256, 512]
    }

    def is_valid(*given, **named):
        return eval(
            allows,
            named or (dict(given[0]) if len(given) == 1 else dict(zip(values, given, strict=True))),
        )

    def note(params):
        point = tuple(params[name.upper()] for name in SPACE)
        tried.append((point, time.perf_counter() - start))
        if slowdown[point] <= GOOD_SLOWDOWN:
            raise GoodPointError
        return 0

    def benchmark_in_turn(*given, benchmark=kernel_tuner.core.DeviceInterface.benchmark, **named):
        with sgemm.SOURCE.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return benchmark(*given, **named)

    kernel_tuner.core.DeviceInterface.benchmark = benchmark_in_turn
    # Its context is made before the clock starts, as kgauge's is.
    cupy.empty(1)
    random.seed(seed)
    numpy.random.seed(seed)
    n = SIZES["n"]
    a, b = numpy.random.uniform(-1, 1, (2, n, n)).astype("f4")
    arguments, answer = [a, b, numpy.zeros_like(a), numpy.int32(n), numpy.int32(n)], a @ b
    start, tried = time.perf_counter(), []
    with contextlib.suppress(GoodPointError):
        kernel_tuner.tune_kernel(
            "sgemm",
            sgemm_space.CODE,
            (n, n),
            arguments,
            values,
            grid_div_x=["BN"],
            grid_div_y=["BM"],
            restrictions=is_valid,
            lang="cupy",
            compiler_options=["--std=c++17"],
            answer=[None, None, answer, None, None],
            atol=1e-3,
            quiet=True,
            metrics={"noted": note},
            strategy=strategy,
            strategy_options={"time_limit": limit_s, "max_fevals": len(slowdown)},
        )
    return tried


def first_good_s(label, tried, slowdown):
    """Prints how the search went. The time is infinite if it met no good point."""
    first = dict(reversed(tried))
    order = sorted(first, key=first.get)
    for number, point in enumerate(order, 1):
        if slowdown[point] <= GOOD_SLOWDOWN:
            print(f"{label}: a good point after {first[point]:.1f} s and {number} evaluations")
            return first[point]
    least = min(slowdown[point] for point in order) - 1
    print(f"{label}: none in {tried[-1][1]:.1f} s and {len(order)} evaluations; {least:.1%} off")
    return math.inf


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--limit", type=float, default=120, help="seconds, for Kernel Tuner")
    parser.add_argument("--strategy", default="genetic_algorithm")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    os.environ |= {"CUDA_CACHE_DISABLE": "1", "CUPY_CACHE_IN_MEMORY": "1"}
    for name in "cupy", "kernel_tuner":  # A missing one should not be found out last.
        importlib.import_module(name)
    seeds = range(1, options.seeds + 1)
    times = sgemm_space.measure_all()
    best = min(times, key=times.get)
    slowdown = {point: each / times[best] for point, each in times.items()}
    good = sum(each <= GOOD_SLOWDOWN for each in slowdown.values())
    print(f"{good} of {len(times)} points are good; the best is {best}, at {times[best]:.4f} ms")
    ours = []
    for seed in seeds:
        run, tried = with_kgauge(seed=seed)
        ours.append(first_good_s(f"kgauge, seed {seed}", tried, slowdown))
        off = slowdown[point_of(run["best"]["params"])] - 1
        print(f"  Its winner is {off:.1%} off, and {run['best']['speedup']:.2f} times the defaults")
    with multiprocessing.get_context("spawn").Pool(len(seeds)) as pool:
        orders = [(seed, options.limit, options.strategy, slowdown) for seed in seeds]
        searches = zip(seeds, pool.starmap(with_kernel_tuner, orders), strict=True)
    theirs = [first_good_s(f"Kernel Tuner, seed {n}", tried, slowdown) for n, tried in searches]
    print(f"Medians: kgauge {median(ours):.1f} s, Kernel Tuner {median(theirs):.1f} s")


if __name__ == "__main__":
    main()
