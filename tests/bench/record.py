"""Measures kgauge record, for docs/figures.md#recording.
It needs a GPU, nvcc, PyTorch and Triton.

    KGAUGE_BIN=build/kgauge python3 tests/bench/record.py [PART]...
"""

import fnmatch
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import Daemon
from support import cli as command_line
from support.compile import build, gpu_arch

HERE = Path(__file__).resolve().parent
PYTORCH = [sys.executable, HERE / "recorded_pytorch.py"]
ALLOCATORS = {
    "caching": {},
    "expandable": {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
    "stream-ordered": {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    "uncached": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
}
# It prints how long its command took, so that the program is timed apart from the replays.
TIMED = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" 2>&3; } 3>&2 2>&1', "timed"]
command_line.LIMIT_S = 600
# Each edit gives LIMIT another value, and so other machine code.
SCALE = """__global__ void scale(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < LIMIT) y[i] = 2 * x[i] + 1;
}"""
SCALE_MAIN = """
int main() {
    float *x, *y;
    cudaMalloc(&x, 4 << 20), cudaMalloc(&y, 4 << 20), cudaMemset(x, 0x3f, 4 << 20);
    scale<<<4096, 256>>>(x, y, 1 << 20);
    return cudaDeviceSynchronize();
}"""
HALVE = """__global__ void halve(float *x) {
    int n = gridDim.y << 22;
    if (threadIdx.x < LIMIT) x[threadIdx.x] /= 2;
}"""


def record(cli, name, *arguments, env=None):
    done = cli("record", "--output", name, "--list", f"{name}.list", *arguments, env=env)
    return done.expect(), json.loads((cli.folder / f"{name}.list").read_text())["kernels"]


def launches_program():
    flags = [f"-arch=sm_{gpu_arch()}", "-Xlinker=-s"]
    return build("nvcc", HERE / "launches.cu", ("launches.cu", "launches"), flags)


def replays(cli):
    """Nothing here is a time, so the allocators run side by side."""

    def with_allocator(name):
        (cli.folder / name).mkdir()
        env = ALLOCATORS[name] | {"KGAUGE_LOCK_DIR": str(cli.folder / name)}
        _, kernels = record(cli, name, "--", *PYTORCH, "variety", env=env)
        entries = [kernel["recordings"][0] for kernel in kernels]
        failed = [entry for entry in entries if "failure" in entry]
        size = sum(path.stat().st_size for path in (cli.folder / name / "data").iterdir())
        lines = [f"{name}: {len(entries) - len(failed)} of {len(entries)} replay; {size >> 20} MiB"]
        lines += [f"  {entry['name']}: {entry['failure']}" for entry in failed]
        lines += [f"  {e['name']}: {note}" for e in entries for note in e.get("notes", [])]
        return "\n".join(lines)

    with ThreadPoolExecutor() as pool:
        for done in as_completed([pool.submit(with_allocator, name) for name in ALLOCATORS]):
            print(done.result())


def hot_times(cli):
    alone = json.loads(subprocess.check_output([*PYTORCH, "loops"]))
    choices = [word for pattern in alone for word in ("--kernel", pattern)]
    _, kernels = record(cli, "loops", *choices, "--", *PYTORCH, "loops")
    for pattern, (held_us, free_us) in alone.items():
        [kernel] = [k for k in kernels if fnmatch.fnmatchcase(k["name"], pattern)]
        run = cli("run", kernel["recordings"][0]["file"], "--cache", "hot", "--json").json()
        own_us = run["results"][0]["timings"]["gpu"]["estimate_ns"] / 1000
        print(
            f"{pattern}: {own_us:.1f} us replayed; {own_us / held_us - 1:+.1%} from a held loop, "
            f"and {own_us / free_us - 1:+.1%} from a free one"
        )


def slowdown(cli):
    programs = {
        "C++": ([launches_program()], "halve", 5),
        "PyTorch": ([*PYTORCH, "launches"], "*neg*", 1),
    }
    for name, (command, pattern, rounds) in programs.items():
        alone, recorded, whole = [], [], []
        for _ in range(rounds):
            alone.append(float(subprocess.check_output([*TIMED, *command])))
            start = time.perf_counter()
            took, kernels = record(cli, "many", "--kernel", pattern, "--", *TIMED, *command)
            whole.append(time.perf_counter() - start)
            recorded.append(float(took))
            assert sum(kernel["launches"] for kernel in kernels) >= 100_000
            assert ["file" in entry for kernel in kernels for entry in kernel["recordings"]] == [
                True
            ]
        alone_s, recorded_s, whole_s = map(statistics.median, (alone, recorded, whole))
        print(
            f"{name}: {alone_s:.2f} s alone, {recorded_s:.2f} s recorded, "
            f"{recorded_s / alone_s:.2f} times; {whole_s:.2f} s with the replay"
        )


def edits(cli):
    cli.write("scale.cu", SCALE.replace("LIMIT", "n") + SCALE_MAIN)
    record(cli, "edits", "scale.cu")
    record(cli, "edits", "--kernel", "halve", "--", launches_program())
    for name, source in ("scale", SCALE), ("halve", HALVE):
        for flags in [], ["--alone"]:
            times, measuring = [], []
            for _ in range(7):
                start = time.perf_counter()
                edited = source.replace("LIMIT", f"min(n, {2**21 + time.time_ns() % 10**8})")
                like = ["--like", f"edits/{name}.json", "--json", *flags]
                results = cli("run", cli.write("edited.cu", edited), *like).json()["results"]
                times.append(time.perf_counter() - start)
                measuring.append(sum(result["elapsed_s"] for result in results))
                assert all(result["verification"]["recorded"] for result in results)
            print(
                f"an edit of {name} with --like {' '.join(flags)}: "
                f"{statistics.median(times):.3f} s, "
                f"of which {statistics.median(measuring):.3f} s in its results"
            )


def main():
    parts = {part.__name__: part for part in (replays, hot_times, slowdown, edits)}
    with Daemon() as daemon, tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](command_line.Cli(Path(folder), daemon, gpu=True))


if __name__ == "__main__":
    main()
