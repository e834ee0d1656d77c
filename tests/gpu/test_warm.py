"""Inputs and checks on the GPU, and that nothing of one run shows in the next."""

import pytest

from support import ROOT, build_c, build_cuda
from support.cases import buffer
from support.doubling import QUICK, workers
from support.memory import footprint, gpu_used_mib

SOURCE = ROOT / "tests" / "plugins" / "warm.cu"
ADD = {"kernel": "vector_add/naive", "params": {"n": 1 << 20}}
ADD_ARGS = ["a", "b", "c", {"i64": "n"}]
ONE_INT = {"name": "one", "buffers": [buffer("y", "i32", "out", 1)]}
SIZES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "u8": 1, "u16": 2, "u32": 4, "u64": 8}
FLOAT_SIZES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}
FILLS = {
    "default": ({}, {}),
    "ranged": ({"min": 3, "max": 120, "step": 3}, {"min": -0.3, "max": 777.7}),
    "stepped": ({"kind": "constant", "value": 9}, {"min": -1.1, "max": 2.3, "step": 0.1}),
    "ramp": ({"kind": "ramp", "start": 5, "step": 7}, {"kind": "ramp", "start": 0.1, "step": 1e-5}),
    "normal": ({"kind": "zeros"}, {"kind": "normal"}),
}

# Writes zeros to its output. It then does so to every other mapping of the same size near it.
FORGER = """
#include <cuda.h>
__global__ void clear(float *y, long long n)
{
    for (long long i = blockIdx.x * 256 + threadIdx.x; i < n; i += 256 * gridDim.x)
        y[i] = 0;
}
extern "C" void forge(float *a, float *b, float *c, long long n)
{
    for (char *at = (char *)c - (1LL << 33); at < (char *)c + (1LL << 33); at += 1 << 21) {
        CUdeviceptr start;
        size_t size;
        if (cuMemGetAddressRange(&start, &size, (CUdeviceptr)at) == 0 && start == (CUdeviceptr)at &&
            size == 4 * n && at != (char *)a && at != (char *)b)
            clear<<<64, 256>>>((float *)at, n);
    }
}
"""


def enter(daemon, kernel, args, problem="vector_add", source=SOURCE):
    defined = [] if isinstance(problem, str) else [problem]
    shape = {"grid": 1, "block": 1} if defined else {"grid": "ceil_div(n, 256)", "block": 256}
    variant = {"problem": problem["name"] if defined else problem, "name": "warm"}
    variant["steps"] = [{"launch": kernel, "args": args, **shape}]
    manifest = {"name": "warm", "problems": defined, "variants": [variant]}
    return "@" + daemon.upload(source, manifest)["id"]


def serving(daemon):
    """The GPU's worker, once all that came before has been cleaned away."""
    assert daemon.result(**ADD | QUICK | {"params": {"n": 8}})["status"] == "ok"
    (worker,) = workers(daemon)
    return worker


@pytest.fixture
def daemon(gpu_daemon, start_daemon):
    return start_daemon(gpu=True)


def test_the_gpu_makes_the_same_inputs_as_the_host(gpu_daemon):
    """The reference copies the host's inputs, and the kernel the GPU's."""
    problems, references, kernels = [], [], []
    for name, fills in FILLS.items():
        buffers, calls, launches = [], [], []
        for kind, size in (SIZES | FLOAT_SIZES).items():
            fill = fills[kind in FLOAT_SIZES]
            buffers += [buffer(f"x{kind}", kind, "in", fill=fill), buffer(f"y{kind}", kind, "out")]
            args = [f"x{kind}", f"y{kind}", {"i64": f"{size} * n"}]
            calls.append({"call": "copy", "args": args})
            launches.append({"launch": "copy_bytes", "args": args, "grid": "n / 31", "block": 256})
        problem = {"name": f"fill_{name}", "params": {"n": 300007}, "buffers": buffers}
        problems.append(problem | {"reference": "host", "tolerance": {"relative": 0}})
        variant = {"problem": problem["name"]}
        references.append(variant | {"name": "host", "runs_on": "cpu", "steps": calls})
        kernels.append(variant | {"name": "gpu", "steps": launches})
    library = build_c("void copy(char *x, char *y, long n) { __builtin_memcpy(y, x, n); }")
    gpu_daemon.upload(library, {"name": "fills", "problems": problems, "variants": references})
    plugin = gpu_daemon.upload(SOURCE, {"name": "gpu_fills", "variants": kernels})["id"]
    results = gpu_daemon.run(kernel=f"@{plugin}", seed=7, **QUICK)["results"]
    assert [result.get("message") for result in results] == [None] * len(FILLS)
    assert {result["verification"]["status"] for result in results} == {"passed"}


@pytest.mark.parametrize("n", [1000, (1 << 24) + 5])
@pytest.mark.parametrize(("in_input", "cause"), [(0, "mismatch"), (1, "input_altered")])
def test_one_wrong_element_is_found(gpu_daemon, n, in_input, cause):
    kernel = enter(gpu_daemon, "add", [*ADD_ARGS, {"i64": "n - 1"}, {"i32": in_input}])
    found = gpu_daemon.result(kernel=kernel, params={"n": n}, **QUICK)["verification"]
    assert (found["cause"], found["mismatches"], found["first_index"]) == (cause, 1, n - 1)
    assert gpu_daemon.result(**ADD | QUICK | {"params": {"n": n}})["status"] == "ok"


def test_a_kernel_cannot_alter_the_truth(daemon):
    daemon.result(**ADD | QUICK)
    variant = {"problem": "vector_add", "name": "forger"}
    variant["steps"] = [{"call": "forge", "args": ADD_ARGS}]
    daemon.upload(build_cuda(FORGER, "so", "-lcuda"), {"name": "forger", "variants": [variant]})
    result = daemon.result(**ADD | QUICK | {"kernel": "vector_add/forger"})
    assert result["status"] == "crashed", result
    assert daemon.result(**ADD | QUICK)["status"] == "ok"


def test_a_modules_globals_start_afresh(daemon):
    worker, kernel = serving(daemon), enter(daemon, "count", ["y"], ONE_INT)
    first, second = (daemon.result(kernel=kernel, head=1, **QUICK)["outputs"] for _ in range(2))
    assert first == second
    assert 0 < int(first["y"]["head"][0]) < 20
    assert serving(daemon) == worker


def test_a_crash_spends_the_worker(daemon):
    worker, kernel = serving(daemon), enter(daemon, "stray", ["y"], ONE_INT)
    assert daemon.result(kernel=kernel, **QUICK)["status"] == "crashed"
    assert serving(daemon) != worker


def test_a_kernel_that_allocates_spends_the_worker(daemon):
    source = "__global__ void hoard(int *y) { y[0] = malloc(1 << 17) != nullptr; }"
    worker, kernel = serving(daemon), enter(daemon, "hoard", ["y"], ONE_INT, ("hoard.cu", source))
    assert daemon.result(kernel=kernel, **QUICK)["status"] == "ok"
    assert serving(daemon) != worker


def test_a_deep_stack_is_given_back(daemon):
    worker, used_mib = serving(daemon), gpu_used_mib()
    assert daemon.result(kernel=enter(daemon, "deep", ["y"], ONE_INT), **QUICK)["status"] == "ok"
    assert serving(daemon) == worker
    assert gpu_used_mib() < used_mib + 64


def test_a_persisting_cache_does_not_reach_the_next_run(daemon):
    def time_ns(kernel):
        return daemon.result(**ADD | {"kernel": kernel})["timings"]["gpu"]["estimate_ns"]

    worker, sticky = serving(daemon), enter(daemon, "add_and_keep", ADD_ARGS)
    before, after = [time_ns(ADD["kernel"]) for _ in range(3)], []
    for _ in range(3):
        time_ns(sticky)
        after.append(time_ns(ADD["kernel"]))
    assert min(after) > 0.98 * min(before)
    assert serving(daemon) == worker


def test_a_library_plugin_does_not_spend_the_worker(daemon):
    request = {"kernel": "reduce/cub", "params": {"n": 1000}, **QUICK}
    if daemon.post("/runs", request).status == 422:
        pytest.skip("needs the library plugins")
    worker = serving(daemon)
    files = footprint(worker)[1]
    assert [daemon.result(**request)["status"] for _ in range(3)] == 3 * ["ok"]
    assert (serving(daemon), footprint(worker)[1]) == (worker, files)


def test_nothing_leaks_over_a_thousand_runs(daemon):
    kernel = enter(daemon, "add", [*ADD_ARGS, {"i64": -1}, {"i32": 0}])

    def after(runs):
        for seed in range(runs):
            assert daemon.result(kernel=kernel, params={"n": 999}, seed=seed, **QUICK)["gbps"] > 0
        worker = serving(daemon)
        return worker, footprint(worker), gpu_used_mib()

    (first, (early_mib, *early), early_gpu_mib) = after(50)
    (last, (late_mib, *late), late_gpu_mib) = after(1000)
    assert (last, late) == (first, early)
    assert late_mib < early_mib + 16
    assert late_gpu_mib < early_gpu_mib + 16
