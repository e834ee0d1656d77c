"""Times how soon kgauge answers, beside nvbench, for docs/figures.md#answer-times.
It needs a GPU and nvcc, and the wheel cuda-bench for nvbench's row.

    KGAUGE_BIN=build/kgauge python3 tests/bench/answers.py
"""

import argparse
import importlib.metadata
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median, stdev

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import edit_loop  # noqa: E402
from gate import CLASSES, gate  # noqa: E402

from support import Daemon  # noqa: E402
from support.cli import Cli  # noqa: E402
from support.compile import build, gpu_arch  # noqa: E402
from support.doubling import kept_processes, workers  # noqa: E402
from support.memory import gpu_used_mib, process_mib  # noqa: E402

SHAPES = {"bm": [64, 128], "bn": [64, 128], "bk": [8, 16, 32], "tm": [4, 8], "tn": [4, 8]}
EDITIONS, STEADY_MARGIN = 3, 0.002
RULES = ["stdrel", "entropy"]


def timed(daemon, **request):
    """The seconds from a request to its answer, and the results that were not skipped."""
    started = time.perf_counter()
    run = daemon.post("/runs?wait=60", request).expect(200)
    seconds = time.perf_counter() - started
    results = [result for result in run["results"] if result["status"] != "skipped"]
    assert {result["verification"]["status"] for result in results} == {"passed"}, results
    return seconds, results


def add(daemon, power):
    return timed(daemon, kernel="vector_add/naive", params={"n": 1 << power})


def estimate(result):
    return result["timings"]["gpu"]["estimate_ns"]


def margin(result):
    return result["timings"]["gpu"]["ci_high_ns"] / estimate(result) - 1


def small_adds(daemon):
    add(daemon, 20)
    runs = [add(daemon, 20) for _ in range(40)]
    estimates = [estimate(result) for _, (result,) in runs]
    print(f"2^20 add, back to back: {median(seconds for seconds, _ in runs):.3f} s", end="; ")
    print(f"{mean(estimates):.0f} ns, spread {stdev(estimates) / mean(estimates):.2%}")


def nvbench(_):
    """Its whole process, which checks nothing. The wheel has its C++ library and headers."""
    home = Path(
        importlib.metadata.distribution("cuda-bench").locate_file("cuda/bench/cu13/nvbench")
    )
    flags = ["-O3", "-std=c++17", f"-arch=sm_{gpu_arch()}", f"-I{home}/include", f"-L{home}/lib"]
    flags += ["-lnvbench_main", "-lnvbench", "-lcuda", "-Xlinker", f"-rpath={home}/lib"]
    flags += ["-Xlinker", "--allow-shlib-undefined"]
    program = build("nvcc", HERE / "nvbench_add.cu", ("add.cu", "add"), flags)
    for rule, runs in zip(RULES, (1, 5), strict=True):
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            subprocess.run([program, "--stopping-criterion", rule], check=True, capture_output=True)
            times.append(time.perf_counter() - started)
        print(f"nvbench's {rule} rule: {median(times):.3f} s, at best {min(times):.3f} s")


def large_add(daemon):
    """The worker's peak is read while it works, since an earlier release ends it with the run."""
    (worker,), peak_mib = workers(daemon), 0
    started = time.perf_counter()
    run = daemon.submit(kernel="vector_add/naive", params={"n": 1 << 28})
    while daemon.get(f"/runs/{run['id']}?wait=0.1").status == 202:
        peak_mib = process_mib(worker, "VmHWM") if worker in workers(daemon) else peak_mib
    first_s = time.perf_counter() - started
    assert daemon.wait(run["id"])["results"][0]["verification"]["status"] == "passed"
    again_s = median(add(daemon, 28)[0] for _ in range(3))
    print(f"2^28 add: {first_s:.2f} s, and {again_s:.2f} s again; peak {peak_mib:.0f} MiB")


def saves(daemon):
    with tempfile.TemporaryDirectory() as folder:
        one_save = edit_loop.by_command(Cli(Path(folder), daemon, gpu=True), edit_loop.SAXPY)
        first, *times = edit_loop.time_saves(11, one_save)
    print(f"A saved .cu: {median(times):.3f} s, at worst {max(times):.3f}; the first {first:.3f}")


def gates(daemon):
    kernel = CLASSES["10 µs and more"][0]
    baseline, twin = kernel.upload(daemon, 0), kernel.upload_twin(daemon)
    runs = [gate(daemon, baseline, twin) for _ in range(20)]
    passed = sum(run["verdict"] == "pass" for run in runs)
    print(f"A gate at 10 µs: {median(run['seconds'] for run in runs):.3f} s; {passed} of 20 pass")


def sweep(daemon):
    """Each edition is swept twice. The second time, nothing compiles beside the timings."""
    request = {"kernel": "matmul/swept", "params": dict.fromkeys("mnk", 2048) | SHAPES}
    compiling, quiet = [], []
    for edition in range(EDITIONS):
        daemon.upload(("sgemm.cu", (HERE / "sgemm.cu").read_text() + f"// {edition}"))
        compiling.append(timed(daemon, **request))
        quiet.append(timed(daemon, **request))

    def point_s(sweeps):
        return median(seconds / len(results) for seconds, results in sweeps)

    def estimates(sweeps):
        by_point = zip(*(results for _, results in sweeps), strict=True)
        return [median(map(estimate, results)) for results in by_point]

    def show(label, sweeps, others):
        moves = [a / b - 1 for a, b in zip(estimates(sweeps), estimates(others), strict=True)]
        most_if_steady = max((abs(moves[number]) for number in steady), default=math.nan)
        print(f"  {label}: {mean(moves):+.3%} on average, at most {max(map(abs, moves)):.3%};")
        print(f"    at most {most_if_steady:.3%} for the {len(steady)} steady points")

    # A point whose own interval is wider than a move cannot show it.
    by_point = zip(*(results for _, results in quiet), strict=True)
    steady = [n for n, results in enumerate(by_point) if max(map(margin, results)) < STEADY_MARGIN]
    times_us = [ns / 1e3 for ns in estimates(quiet)]
    print(f"A sweep of {len(times_us)} SGEMMs, of {mean(times_us):.0f} µs on average:", end=" ")
    print(f"{point_s(compiling):.3f} s a point, and {point_s(quiet):.3f} s once compiled")
    show("Compiling moves an estimate", compiling, quiet)
    show("One quiet sweep differs from another", quiet[:1], quiet[1:2])


def idle(_):
    def show(label):
        pids = [daemon.pid, *kept_processes(daemon)]
        own, *others = (process_mib(pid, "VmRSS") for pid in pids)
        print(f"{label}: the daemon {own:.0f} MiB, its workers {sum(others):.0f} MiB,", end=" ")
        print(f"the GPU {gpu_used_mib() - unused_mib} MiB")

    unused_mib = gpu_used_mib()
    with Daemon("--keep-warm", "1.5") as daemon:
        show("Fresh")
        add(daemon, 28)
        time.sleep(0.5)
        show("Warm from the 2^28 add")
        time.sleep(2.5)
        show("Idle again")


def main():
    parts = {f.__name__: f for f in (small_adds, nvbench, large_add, saves, gates, sweep, idle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args().only or parts:
        if name in ("nvbench", "idle"):
            parts[name](None)
            continue
        with Daemon() as daemon:
            parts[name](daemon)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
