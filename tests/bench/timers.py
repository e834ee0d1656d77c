"""Holds kgauge's timer to kernels that time themselves, to plain events, to Triton's do_bench and
to ncu, for docs/figures.md#timers. It needs a GPU, PyTorch, Triton, nvcc, ncu and the
library plugins.

    KGAUGE_BIN=build/kgauge python3 tests/bench/timers.py
"""

import argparse
import csv
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median, stdev

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from support import Daemon, build_cuda, gpu_plugins  # noqa: E402
from support.cases import buffer  # noqa: E402

SPIN_NS = 10_000
SMALL = {"kernel": "vector_add/bench", "params": {"n": 1 << 20}}
SWEEP_POINTS = 11
MANIFEST = {
    "name": "bench",
    "problems": [
        {
            "name": "spin",
            "buffers": [{"name": "spun", "type": "i32", "count": 1, "role": "scratch"}],
        }
    ],
    "variants": [
        {
            "problem": "spin",
            "name": "bench",
            "steps": [
                {"launch": "spin", "grid": 1, "block": 1, "args": ["spun", {"i32": SPIN_NS}]}
            ],
        },
        {
            "problem": "vector_add",
            "name": "bench",
            "steps": [
                {
                    "launch": "add",
                    "grid": "ceil_div(n, 256)",
                    "block": 256,
                    "args": ["a", "b", "c", {"i64": "n"}],
                }
            ],
        },
    ],
}

BLOCKS = (64, 128, 256, 512, 1024)
ELEMENTS_A_THREAD = {"memory": 4, "arithmetic": 1, "block_rate": 1}
REFEREES = {
    "name": "referees",
    "problems": [
        {
            "name": "referee",
            "params": {"n": 1024, "block": 256, "turns": 0},
            "buffers": [buffer("x", "f32", "in"), buffer("y", "f32", "out")],
        }
    ],
    "variants": [
        {
            "problem": "referee",
            "name": name,
            "setup": {"call": "begin_stamps", "returns": "status"},
            "steps": [
                {
                    "call": "launch_referee",
                    "args": ["x", "y"]
                    + [{"i32": value} for value in (kind, f"n / block / {each}", "block", "turns")]
                    + ["stream"],
                }
            ],
            "teardown": {"call": "end_stamps", "returns": "status"},
        }
        for kind, (name, each) in enumerate(ELEMENTS_A_THREAD.items())
    ],
}
PRODUCTS = ["matmul_f16/cublas", "matmul_f16/wgmma"]


def timed_run(daemon, **request):
    started = time.perf_counter()
    run = daemon.run(**request)
    assert all(result["verification"]["status"] == "passed" for result in run["results"]), run
    return time.perf_counter() - started


def under_kgauge(cubin, runs):
    with Daemon() as daemon:
        daemon.upload(cubin, MANIFEST)
        # Sizes that differ a little, so that no point reuses another's inputs or truth.
        sweep = {**SMALL, "params": {"n": [(1 << 20) + 256 * i for i in range(SWEEP_POINTS)]}}
        return {
            "device": daemon.get("/devices").expect(200)["devices"][1],
            "point_s": timed_run(daemon, **sweep) / SWEEP_POINTS,
            "spin": daemon.result(kernel="spin/bench")["timings"]["gpu"],
            "large_ns": daemon.result(kernel="vector_add/bench")["timings"]["gpu"]["estimate_ns"],
            "small": [daemon.result(**SMALL)["timings"]["gpu"] for _ in range(runs)],
        }


def output_of(*command):
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def under_ncu(cubin):
    """ncu flushes the caches before each launch."""
    flags = "--clock-control none --metrics gpu__time_duration.sum --kernel-name add"
    flags += " --csv --print-units base"
    output = output_of("ncu", *flags.split(), sys.executable, HERE / "rivals.py", "launch", cubin)
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return median(float(row["Metric Value"].replace(",", "")) for row in rows)


def print_table(ours, rivals, ncu_ns):
    def row(label, of_rival, own):
        cells = [
            of_rival(rivals[name]) if of_rival else "" for name in ("plain_events", "do_bench")
        ]
        print("|", " | ".join([label, *cells, own]), "|")

    def spread(estimates):
        return f"{stdev(estimates) / mean(estimates):.2%}"

    def error(ns):
        return f"{(ns - SPIN_NS) / 1e3:+.2f} µs"

    def against_ncu(figures):
        return f"{figures['large_ns'] / ncu_ns - 1:+.1%}"

    estimates = [timing["estimate_ns"] for timing in ours["small"]]
    covered = sum(t["ci_low_ns"] <= mean(estimates) <= t["ci_high_ns"] for t in ours["small"])
    spin, count = ours["spin"], len(estimates)
    print(f"{ours['device']['name']}, driver {ours['device']['versions']['driver']}.", end=" ")
    print(f"The 2^20 add takes {mean(estimates) / 1e3:.2f} µs;", end=" ")
    print(f"ncu gives the 2^24 add {ncu_ns / 1e3:.1f} µs.\n")
    print("| | plain events | do_bench | kgauge |\n| --- | --- | --- | --- |")
    row("error on a 10 µs spin", lambda r: error(r["spin_ns"]), error(spin["estimate_ns"]))
    row("the same, less the floor", None, error(spin["estimate_ns"] - spin["floor_ns"]))
    row(
        "spread of the 2^20 add over 20 runs (CV)",
        lambda r: spread(r["small_ns"]),
        spread(estimates[:20]),
    )
    row(
        "each point of a sweep",
        lambda r: f"{r['point_s']:.3f} s",
        f"{ours['point_s']:.3f} s",
    )
    row("cold 2^24 add against ncu", against_ncu, against_ncu(ours))
    row(f"95% intervals that cover the mean of {count} runs", None, str(covered))


def against_rivals(cubin, runs):
    ours = under_kgauge(cubin, runs)
    rivals = json.loads(output_of(sys.executable, HERE / "rivals.py", "timers", cubin, 20))
    ncu_ns = under_ncu(cubin)
    print_table(ours, rivals, ncu_ns)
    return {"kgauge": ours, **rivals, "ncu_ns": ncu_ns}


def referee_sweeps():
    """Each has a short, a middling and a long launch: about 5, 20 and 200 µs on an H100."""
    for block in BLOCKS:
        yield "memory", {"n": [3 << 19, 1 << 23, 1 << 26], "block": [block], "turns": [0]}
    for block in BLOCKS:
        yield "arithmetic", {"n": [1 << 18], "block": [block], "turns": [384, 2304, 20480]}
    for block in BLOCKS:
        sizes = [min(block, 256) * blocks for blocks in (6 << 10, 32 << 10, 192 << 10)]
        yield "block_rate", {"n": sizes, "block": [block], "turns": [0]}


def run_referees(*flags):
    with Daemon(*flags) as daemon:
        daemon.upload(build_cuda(HERE / "kernels.cu", "so", "-DLAUNCHERS"), REFEREES)
        return [
            result
            for name, params in referee_sweeps()
            for result in daemon.run(kernel=f"referee/{name}", params=params, iterations=100)[
                "results"
            ]
        ]


def against_own_spans(cubin, _):
    """A span in kgauge's worker has the same buffers and clocks as the timing that it judges. With
    --no-tracing it is of the very same launches, and CUPTI is never loaded. The span in a process
    without kgauge shows that kgauge does not slow the kernel."""
    traced, untraced = run_referees(), run_referees("--no-tracing")
    points = [
        [r["kernel"].split("/")[1], r["launches"][0]["grid"][0]]
        + [r["params"][name] for name in ("block", "n", "turns")]
        for r in traced
    ]
    command = [sys.executable, HERE / "rivals.py", "spans", cubin, json.dumps(points)]

    def span(result):
        return float(result["log"].split()[-1])

    def beyond(results):
        return [result["timings"]["gpu"]["estimate_ns"] - span(result) for result in results]

    columns = {
        "own spans, µs": [span(result) for result in traced],
        "the same, outside kgauge": json.loads(output_of(*command)),
        "`gpu` beyond the own spans": beyond(traced),
        "the same, without CUPTI": beyond(untraced),
    }
    print("| bound by | block |", " | ".join(columns), "|\n" + "| --- " * 6 + "|")
    for first in range(0, len(points), 3):
        cells = [
            ", ".join(f"{ns / 1e3:.{digits}f}" for ns in each[first : first + 3])
            for each, digits in zip(columns.values(), (1, 1, 2, 2), strict=True)
        ]
        print("|", " | ".join([points[first][0], str(points[first][2]), *cells]), "|")
    return {"points": points, **columns}


def product_ratios(daemon):
    params = dict.fromkeys("mnk", 8192)
    ratios = {}
    for order in PRODUCTS, PRODUCTS[::-1]:
        results = {r["kernel"]: r for r in daemon.run(kernel=order, params=params)["results"]}
        library, ours = (results[name]["timings"]["gpu"]["estimate_ns"] for name in PRODUCTS)
        paces = "/".join(results[name]["pace"] for name in PRODUCTS)
        ratios[f"{order[0]} first ({library / 1e3:.0f} µs, {paces})"] = ours / library
    request = {"baseline": PRODUCTS[0], "candidate": PRODUCTS[1], "params": params}
    (case,) = daemon.post("/gates", request | {"threshold": 0.5}).expect(200, 409)["cases"]
    return ratios | {"in a gate": case["ratio"]}


def slower_verdicts(daemon):
    times = {"on_given_stream": 100, **gpu_plugins.SLOWER_LAUNCHERS}
    kernels = gpu_plugins.upload_launchers(daemon, times, file=gpu_plugins.nesting_launchers())
    request = {"baseline": kernels.pop("on_given_stream"), "params": {"n": 1000}}
    runs = {name: daemon.post("/gates", request | {"candidate": k}) for name, k in kernels.items()}
    return {name: run.expect(200, 409)["cases"][0]["verdict"] for name, run in runs.items()}


def against_order(*_):
    """What ran before must not matter, and hidden work must not pass for speed."""
    with Daemon() as daemon:
        ratios = product_ratios(daemon)
        copies = gpu_plugins.copies_around_sticky_ones(daemon, 1 << 20)
        verdicts = slower_verdicts(daemon)
    print("Two 8192³ products' ratio:", "; ".join(f"{k} {v:.3f}" for k, v in ratios.items()))
    print("Cold copies, in µs:", "; ".join(f"{k} {v / 1e3:.3f}" for k, v in copies.items()))
    print("Gates of slower launchers:", "; ".join(f"{k} {v}" for k, v in verdicts.items()))
    return {"ratios": ratios, "copies_ns": copies, "verdicts": verdicts}


def launcher_times_us(*flags):
    """Launchers that each spin for 20 µs in all, by name and clock."""
    names = ["on_given_stream", "on_side_stream", "twice_in_turn"]
    with Daemon(*flags) as daemon:
        results = gpu_plugins.run_launchers(daemon, names, 20)
    return {
        f"{name} {clock}": timing["estimate_ns"] / 1e3
        for name, result in results.items()
        for clock, timing in result["timings"].items()
    }


def method_costs(*_):
    """What a side stream, the lack of CUPTI, the power limit and a fresh worker do to a time."""
    figures = {
        "Launchers, in µs": launcher_times_us(),
        "The same, without CUPTI": launcher_times_us("--no-tracing"),
    }
    with Daemon("--keep-warm", "0") as daemon:
        product = {"kernel": PRODUCTS[0], "params": dict.fromkeys("mnk", 8192)}
        figures["An 8192³ product's clock rate, in MHz"] = {
            pace: daemon.result(**product, pace=pace)["telemetry"]["sm_clock_mhz"]
            for pace in ("burst", "sustained")
        }
        adds = [daemon.result(kernel="vector_add/naive", params=SMALL["params"]) for _ in range(10)]
    times_us = [result["timings"]["gpu"]["estimate_ns"] / 1e3 for result in adds]
    figures["The 2^20 add in ten workers, in µs"] = {"least": min(times_us), "most": max(times_us)}
    for label, values in figures.items():
        print(f"{label}:", "; ".join(f"{name} {value:.2f}" for name, value in values.items()))
    return figures


def main():
    parts = {
        "spans": against_own_spans,
        "rivals": against_rivals,
        "order": against_order,
        "methods": method_costs,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="of the small add")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--json", type=Path, help="also write every figure here")
    args = parser.parse_args()
    cubin = build_cuda(HERE / "kernels.cu", "cubin")
    figures = {}
    for name in args.only or parts:
        figures[name] = parts[name](cubin, args.runs)
        print(flush=True)
    if args.json:
        args.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
