"""Every kernel that ships, at sizes that break careless indexing and under compute-sanitizer."""

import re
import shlex

import pytest

from support import Daemon, MissingToolError, binary
from support.compile import find_tool

BRIEFLY = {"iterations": 1, "warmup": 0, "cache": "hot"}

# One, primes, and the edges of the warps, blocks and tiles in use. The last is one over three
# passes of multi_pass.
LENGTHS = [1, 3, 33, 257, 1025, 2049, 12288, 12289, 1000003, (1 << 24) + 1]
SHAPES = {"m": [1, 67, 257], "n": [1, 131, 264], "k": [1, 72, 263]}
STREAMS = [
    "vector_add",
    "relu",
    "reduce",
    "reduce_i32",
    "scan",
    "scan_exclusive",
    "histogram",
    "compact",
]
AWKWARD = {
    **{problem: {"n": LENGTHS} for problem in STREAMS},
    "matmul": SHAPES,
    "matmul_f16": SHAPES,
    "ceiling_copy": {},
    "ceiling_fp32": {"rounds": 3},
    "ceiling_tensor": {"rounds": 3},
}
EXTREMES = [
    ("histogram", {"n": [33, 1000003], "distinct": [1, 3]}),
    ("compact", {"n": [33, 1000003], "keep_percent": [0, 1, 100]}),
    # Large enough for each of the tuned kernels' tiles, and then for the GPU's reference.
    ("matmul", {"m": 1031, "n": 1031, "k": 33}),
    ("matmul", {"m": 2053, "n": [2052, 2053], "k": 263}),
    ("matmul_f16", {"m": 2053, "n": 2056, "k": 264}),
]
# Ragged, and still quick under a sanitizer.
SMALL = [
    (STREAMS, {"n": 40009}),
    (["matmul"], {"m": 33, "n": 36, "k": 67}),
    (["matmul_f16"], {"m": 65, "n": 72, "k": 328}),
]

# Shows that a sanitizer was watching. With `stride` 0 it races; with a large one it strays.
PLANTED = """/* kgauge
{"name": "planted",
 "problems": [{"name": "planted", "params": {"stride": 0},
               "buffers": [{"name": "y", "type": "i32", "count": 64, "role": "out"}]}],
 "variants": [{"problem": "planted", "name": "fault", "steps": [
     {"launch": "planted", "grid": [1], "block": [64], "args": ["y", {"i32": "stride"}]}]}]}
*/
__global__ void planted(int *y, int stride)
{
    __shared__ volatile int cells[64];
    cells[threadIdx.x * stride] = threadIdx.x;
    y[threadIdx.x] = cells[0];
}
"""

# The sanitizer must outlive the daemon to finish its log, so SIGTERM goes to the daemon alone.
WRAPPER = """#!/bin/sh
{sanitizer} --tool {tool} --target-processes all --report-api-errors no --log-file "$0.log" \\
    {options} \\
    sh -c 'echo $$ >"$0.pid"; exec "$@"' "$0" {binary} "$@" &
trap 'kill "$(cat "$0.pid")"; wait $!; exit $?' TERM
wait
"""


def shipped(daemon, *problems):
    kernels = daemon.get("/kernels").expect(200)["kernels"]
    kernels = [kernel for kernel in kernels if kernel["origin"] in ("builtin", "library")]
    return [kernel for kernel in kernels if not problems or kernel["problem"] in problems]


def check(daemon, kernels, params):
    """Runs kernels by name, so that none is left out as slow. Returns the names that ran."""
    constraints = {kernel["name"]: kernel["constraints"] for kernel in kernels}
    run = daemon.run(kernel=list(constraints), params=params, **BRIEFLY)
    assert {result["kernel"] for result in run["results"]} == set(constraints)

    def acceptable(result):
        if result["status"] == "skipped":
            return any(rule in result["message"] for rule in constraints[result["kernel"]])
        verified = result["verification"]["status"] in ("passed", "reference")
        return result["status"] == "ok" and verified

    faults = [r for r in run["results"] if not acceptable(r)]
    assert not faults, "\n".join(f"{r['kernel']} {r['params']}: {r.get('message')}" for r in faults)
    return {result["kernel"] for result in run["results"] if result["status"] == "ok"}


def expected_everywhere(kernels):
    """The kernels that no GPU and no choice of small sizes excuses."""
    return {
        kernel["name"]
        for kernel in kernels
        if kernel["variant"] != "gpu_reference"
        and not any("compute_capability" in rule for rule in kernel["constraints"])
    }


def test_every_shipped_problem_has_sizes_here(gpu_daemon):
    assert {kernel["problem"] for kernel in shipped(gpu_daemon)} == set(AWKWARD)


@pytest.mark.parametrize("problem", AWKWARD)
def test_awkward_sizes(gpu_daemon, problem):
    kernels = shipped(gpu_daemon, problem)
    assert check(gpu_daemon, kernels, AWKWARD[problem]) >= expected_everywhere(kernels)


@pytest.mark.parametrize(("problem", "params"), EXTREMES)
def test_extreme_inputs(gpu_daemon, problem, params):
    kernels = shipped(gpu_daemon, problem)
    assert check(gpu_daemon, kernels, params) >= expected_everywhere(kernels)


@pytest.mark.parametrize("problem", STREAMS)
def test_every_block_size_is_right_or_refused(gpu_daemon, problem):
    kernels = [k for k in shipped(gpu_daemon, problem) if "block" in k["variant_params"]]
    if not kernels:
        pytest.skip("needs the library plugins")
    params = {"n": 100003, "block": [0, 1, 32, 33, 96, 1024, 1025]}
    assert check(gpu_daemon, kernels, params) >= expected_everywhere(kernels)


@pytest.mark.parametrize("problem", STREAMS)
def test_buffers_over_two_gibibytes(gpu_daemon, problem):
    with open("/proc/meminfo") as meminfo:
        if int(re.search(r"MemAvailable: *(\d+)", meminfo.read())[1]) < 32 << 20:
            pytest.skip("needs 32 GiB of free memory")
    kernels = [k for k in shipped(gpu_daemon, problem) if k["runs_on"] == "gpu"]
    if not kernels:
        pytest.skip("needs the library plugins")
    n = (1 << (31 if problem == "histogram" else 29)) + 1031
    assert check(gpu_daemon, kernels, {"n": n})


@pytest.mark.usefixtures("gpu_daemon")
@pytest.mark.parametrize(("tool", "stride"), [("memcheck", 1 << 16), ("racecheck", 0)])
def test_clean_under_compute_sanitizer(tmp_path, monkeypatch, tool, stride):
    sanitizer = find_tool("compute-sanitizer")
    if not sanitizer:
        raise MissingToolError("needs compute-sanitizer")
    wrapper = tmp_path / "kgauge"
    paths = {"sanitizer": shlex.quote(sanitizer), "binary": shlex.quote(str(binary()))}
    # kgauge's own kernels have nothing to race on, and racecheck is slow on their large grids.
    options = "--kernel-name-exclude kns=kgauge_" if tool == "racecheck" else ""
    wrapper.write_text(WRAPPER.format(tool=tool, options=options, **paths))
    wrapper.chmod(0o755)
    monkeypatch.setenv("KGAUGE_BIN", str(wrapper))

    with Daemon("--no-tracing", "--no-spare") as daemon:
        for problems, params in SMALL:
            kernels = shipped(daemon, *problems)
            if tool == "racecheck":
                # In the library plugins, only the vendor's own code uses shared memory.
                kernels = [kernel for kernel in kernels if kernel["origin"] == "builtin"]
            assert check(daemon, kernels, params) >= expected_everywhere(kernels)
        daemon.upload(("planted.cu", PLANTED))
        daemon.run(kernel="planted", params={"stride": stride}, **BRIEFLY)

    log = (tmp_path / "kgauge.log").read_text()
    reports = [part for part in re.split(r"^=+ *\n", log, flags=re.MULTILINE) if " at " in part]
    assert reports, f"the planted fault went unseen:\n{log}"
    assert not [report for report in reports if "planted" not in report]
