"""Times kernels.cu's cubin as others do, in a process of its own, and prints JSON.

Usage: rivals.py timers CUBIN RUNS, rivals.py spans CUBIN POINTS, or rivals.py launch CUBIN (for ncu
to watch).
"""

import json
import statistics
import sys
import time

import torch
import triton.testing
from driver import launcher

STAMPED = 8192  # as in kernels.cu


def adder(cubin, n):
    a, b, c = (torch.rand(n, device="cuda") * 2 - 1 for _ in range(3))
    return launcher(cubin, "add", (n // 256, 256), a, b, c, n)


def plain_events(launch):
    """Two events around the launch, 200 times, with no flush: the median, in ns."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(210):
        start.record()
        launch()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e6)
    return statistics.median(times[10:])


def do_bench(launch):
    """With its defaults: the mean, in ns."""
    return triton.testing.do_bench(launch) * 1e6


def timers(cubin, runs):
    spun = torch.zeros(1, dtype=torch.int32, device="cuda")
    spin = launcher(cubin, "spin", (1, 1), spun, 10_000)
    small, large = adder(cubin, 1 << 20), adder(cubin, 1 << 24)
    figures = {}
    for timer in (plain_events, do_bench):
        timer(small)
        started = time.perf_counter()
        estimates = [timer(small) for _ in range(runs)]
        figures[timer.__name__] = {
            "point_s": (time.perf_counter() - started) / runs,
            "small_ns": estimates,
            "spin_ns": timer(spin),
            "large_ns": timer(large),
        }
    return figures


def own_span(cubin, kernel, grid, block, n, turns):
    """From a referee's first stamp to its last, with a cold cache and no tool attached, in ns."""
    x, y = torch.rand(n, device="cuda") * 2 - 1, torch.empty(n, device="cuda")
    stamps = torch.zeros(2, STAMPED, dtype=torch.int64, device="cuda")
    zeros = torch.zeros(torch.cuda.get_device_properties(0).L2_cache_size // 2, device="cuda")
    launch = launcher(cubin, kernel, (grid, block), x, y, stamps, turns)
    spin = launcher(cubin, "spin", (1, 1), torch.zeros(1, device="cuda"), 30_000)
    spans = []
    for _ in range(110):
        zeros.sum()
        spin()  # until the launch is queued, and the flush has drained
        launch()
        starts, ends = stamps[:, :grid].cpu()
        spans.append(int(ends.max() - starts.min()))
    return statistics.mean(sorted(spans[10:])[10:-10])


if __name__ == "__main__":
    if sys.argv[1] == "timers":
        print(json.dumps(timers(sys.argv[2], int(sys.argv[3]))))
    elif sys.argv[1] == "spans":
        print(json.dumps([own_span(sys.argv[2], *point) for point in json.loads(sys.argv[3])]))
    else:
        add = adder(sys.argv[2], 1 << 24)
        for _ in range(10):
            add()
        torch.cuda.synchronize()
