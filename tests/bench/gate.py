"""Counts a gate's verdicts on identical code and on code 1% slower, beside a plain comparison of
two do_bench calls, for docs/figures.md#gates. It needs a GPU, nvcc, PyTorch and Triton.

    KGAUGE_BIN=build/kgauge python3 tests/bench/gate.py
"""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import Daemon, gated

THRESHOLD = 0.005
SLOWDOWN = 1.01
UNROLL = 8  # the chain's; its time is a straight line only in whole turns of its loop


@dataclass
class Kernel:
    label: str
    problem: str
    n: int
    work: int  # the add's blocks, or the chain's turns

    def upload(self, daemon, extra, **variant):
        steps = f"{UNROLL} * ({self.work} + {extra})"
        step = gated.add_step(extra) if self.problem == "add" else gated.chain_step(steps)
        manifest = gated.manifest(self.problem, self.n, step, **variant)
        return "@" + daemon.upload(gated.module(), manifest)["id"]

    def upload_twin(self, daemon):
        """A gate passes code that it knows to be the same. An unused parameter hides that."""
        return self.upload(daemon, 0, params={"twin": 1})


# The gates of a class are dealt among its kernels in turn.
CLASSES = {
    "10 µs and more": [
        Kernel("chain", "chain", 1 << 14, 430),
        Kernel("add, 2^22", "add", 1 << 22, 1 << 14),
    ],
    "5 µs": [Kernel("add, 2^20", "add", 1 << 20, 1 << 12)],
}


def gate(daemon, baseline, candidate, **more):
    started = time.perf_counter()
    request = {"baseline": baseline, "candidate": candidate, "threshold": THRESHOLD, **more}
    run = daemon.post("/gates", request).expect(200, 409)
    assert run["verdict"] != "error", run["cases"]
    return {"seconds": time.perf_counter() - started, **{k: run[k] for k in ("verdict", "cases")}}


def calibrate(daemon, kernel, baseline):
    """The extra work that costs 1%, from long comparisons at several amounts of it."""
    extras = [kernel.work * step // 200 for step in range(9)]
    tunable = kernel.upload(daemon, "extra", params={"extra": 0})
    cases = gate(
        daemon, baseline, tunable, params={"extra": extras}, threshold=0.99, iterations=1000
    )
    curve = [(case["params"]["extra"], case["ratio"]) for case in cases["cases"]]
    for (less, low), (more, high) in pairwise(curve):
        if low <= SLOWDOWN < high:
            return round(less + (more - less) * (SLOWDOWN - low) / (high - low))
    raise AssertionError(f"no amount of extra work makes {kernel.label} 1% slower: {curve}")


def under_kgauge(daemon, kernel, identical, slower):
    """Gates follow each other at once. A failing one starts a worker, to confirm it."""
    baseline = kernel.upload(daemon, 0)
    twin = kernel.upload_twin(daemon)
    slow = kernel.upload(daemon, calibrate(daemon, kernel, baseline))
    for group, candidate, count in (("slower", slow, slower), ("identical", twin, identical)):
        for _ in range(count):
            yield group, gate(daemon, baseline, candidate)


def under_do_bench(kernel, comparisons):
    """Each call, with do_bench's defaults, is held against the one before."""
    import torch
    from driver import launcher
    from triton.testing import do_bench

    a, b, c, spill = (torch.rand(kernel.n, device="cuda") for _ in range(4))
    values = (a, b, c, spill, kernel.n) if kernel.problem == "add" else (a, c, UNROLL * kernel.work)
    launch = launcher(gated.module(), kernel.problem, (kernel.n // 256, 256), *values)
    times = [do_bench(launch) for _ in range(comparisons + 1)]
    return [after / before for before, after in pairwise(times)]


def tally(gates):
    counts = Counter(each["verdict"] for each in gates)
    return " / ".join(str(counts[verdict]) for verdict in ("pass", "inconclusive", "fail"))


def print_row(label, figures):
    same, slower, ratios = figures["identical"], figures["slower"], figures.get("do_bench", [])
    cells = [
        label,
        f"{median(each['cases'][0]['baseline_ns'] for each in same) / 1e3:.1f} µs",
        tally(same),
        f"{median(each['cases'][0]['ratio'] for each in slower) - 1:+.2%}",
        tally(slower),
        f"{median(each['seconds'] for each in same):.2f} s",
        f"{median(each['seconds'] for each in slower):.2f} s",
        f"{sum(ratio > 1 + THRESHOLD for ratio in ratios)} of {len(ratios)}",
    ]
    print("|", " | ".join(cells), "|")


def share(total, kernels, index):
    return len(range(index, total, len(kernels)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=100, help="gates in each class")
    parser.add_argument("--slower", type=int, default=20, help="gates in each class")
    parser.add_argument("--do-bench", type=int, default=100, help="comparisons in each class")
    groups = CLASSES | {each.label: [each] for kernels in CLASSES.values() for each in kernels}
    parser.add_argument("--only", choices=groups, help="one class, or one kernel")
    parser.add_argument("--json", type=Path, help="also write every gate's cases here")
    args = parser.parse_args()
    classes = [groups[args.only]] if args.only else CLASSES.values()
    chosen = [(kernels, *each) for kernels in classes for each in enumerate(kernels)]
    figures = defaultdict(lambda: defaultdict(list))
    with Daemon() as daemon:
        gpu = daemon.get("/devices").expect(200)["devices"][1]
        for kernels, index, kernel in chosen:
            counts = (share(total, kernels, index) for total in (args.identical, args.slower))
            for group, outcome in under_kgauge(daemon, kernel, *counts):
                figures[kernel.label][group].append(outcome)
                if args.json:  # a run that is cut short keeps what it has
                    args.json.write_text(json.dumps(figures))
    for kernels, index, kernel in chosen if args.do_bench else []:
        count = share(args.do_bench, kernels, index)
        figures[kernel.label]["do_bench"] = under_do_bench(kernel, count)
    if args.json:
        args.json.write_text(json.dumps(figures))
    print(f"{gpu['name']}, driver {gpu['versions']['driver']}: pass / inconclusive / fail")
    print("\n| kernel | time | identical | slower by | slower | median gate, identical ", end="")
    print("| median gate, slower | do_bench's false alarms |\n" + "| --- " * 8 + "|")
    for label, each in figures.items():
        print_row(label, each)


if __name__ == "__main__":
    main()
