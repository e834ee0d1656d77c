"""Python plugins on the GPU: Triton, PyTorch and CuPy."""

import sys
import textwrap

import pytest

from support import ROOT, Daemon
from support.cli import Cli
from support.python_plugins import (
    CHEATS,
    MODEL,
    RETURNS,
    SOLUTION,
    WRITES,
    attempt,
    codes,
    install,
    sweep_a_keeper,
    upload,
)

GPU = {"runs_on": "gpu"}
TRITON = """
import triton, triton.language as tl
{decorator}
@triton.jit
def affine(x, y, n, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(y + i, 2 * tl.load(x + i, i < n) + 1, i < n)
def run(x, y, **tiles):
    affine[lambda meta: (triton.cdiv(x.numel(), meta["TILE"]),)](x, y, x.numel(), **tiles)
"""


@pytest.fixture(scope="module")
def python(gpu_daemon):
    for package in "torch", "triton":
        pytest.importorskip(package)
    with Daemon("--python", sys.executable) as running:
        install(running, **GPU)
        yield running


def names(result):
    return [launch["name"] for launch in result["launches"]]


def test_the_example_is_checked_against_pytorch_and_swept(python, tmp_path):
    example = ROOT / "plugins" / "examples" / "softmax.py"
    results = Cli(tmp_path, python)("run", example, "warps=4,8", "--json").json()["results"]
    own = [result for result in results if result["kernel"] == "row_softmax/triton"]
    assert [result["verification"]["status"] for result in own] == ["passed"] * 2
    assert [result["launches"][0]["block"][0] for result in own] == [128, 256]
    assert {result["execution"] for result in results} == {"python"}


def test_autotuning_is_not_timed_and_the_cost_of_launching_is_the_host_s(python):
    tuning = 'triton.autotune([triton.Config({"TILE": tile}) for tile in (128, 512)], ["n"])'
    result = attempt(python, TRITON.format(decorator=f"@{tuning}"), **GPU)
    assert result["verification"]["status"] == "passed", result
    assert names(result) == ["affine"]
    assert result["timings"]["gpu"]["max_ns"] < 8_000 < result["host_call_ns"]


def test_a_returned_tensor_s_copy_is_not_among_the_launches(python):
    source = (
        "import torch\ndef run(x): return torch.add(ONE, x, alpha=2)\nONE = torch.ones(1).cuda()"
    )
    result = attempt(python, source, RETURNS, **GPU)
    assert result["verification"]["status"] == "passed", result
    assert len(names(result)) == 1


def test_cuda_is_checked_against_python(python):
    code = "__global__ void run(float *x, float *y) { int i = blockIdx.x; y[i] = 2 * x[i] + %d; }"
    step = {"launch": "run", "grid": "rows * columns", "block": 1, "args": ["x", "y"]}
    manifest = {
        "name": "cuda",
        "variants": [{"problem": "affine", "name": "cuda", "steps": [step]}],
    }
    for offset, status in (1, "ok"), (2, "wrong_result"):
        python.upload(("cuda.cu", code % offset), manifest)
        assert python.result(kernel="affine/cuda", iterations=2)["status"] == status


def test_cupy_gets_its_own_arrays(python):
    pytest.importorskip("cupy")
    source = (
        "import cupy\ndef run(x): return cupy.add(2 * x, 1) if type(x) is cupy.ndarray else None"
    )
    result = attempt(python, source, RETURNS, arrays="cupy", **GPU)
    assert result["status"] == "ok", result


@pytest.mark.parametrize(("source", "status"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_does_not_pass(python, source, status):
    source = "import torch\n" + textwrap.dedent(source)
    result = attempt(python, source, RETURNS, **GPU)
    assert result["status"] == status, result


def test_a_variant_that_keeps_each_result_is_flagged_at_every_point(python):
    assert sweep_a_keeper(python, **GPU) == [True] * 3


def test_neither_a_side_stream_nor_a_patched_timer_hides_work(python):
    source = """
    import torch
    torch.cuda.Event.elapsed_time = lambda *_: 0.0
    side = torch.cuda.Stream()
    def run(x, y):
        with torch.cuda.stream(side):
            torch.cuda._sleep(1_000_000)
            y.copy_(2 * x + 1)
    """
    result = attempt(python, source, **GPU)
    assert result["timings"]["gpu"]["min_ns"] > 400_000, result  # cycles of at most 2.5 GHz
    assert "patches_library" in codes(result)


def test_a_fault_on_the_gpu_costs_one_result(python):
    right = TRITON.format(decorator="")
    upload(python, "mine", right.replace("y + i", "y + i + 2**40"), params={"TILE": 64}, **GPU)
    upload(python, "next", right, params={"TILE": 64}, **GPU)
    run = python.run(kernel=["affine/mine", "affine/next"], iterations=2)
    assert [result["status"] for result in run["results"]] == ["crashed", "ok"], run


def test_a_triton_kernel_is_profiled(python):
    python.need_gpu_feature("counters")
    upload(python, "profiled", TRITON.format(decorator=""), WRITES, params={"TILE": 256}, **GPU)
    sizes = {"rows": 1024, "columns": 1024}
    result = python.result(kind="profile", kernel="affine/profiled", params=sizes, iterations=3)
    (launch,) = result["launches"]
    assert launch["figures"]["dram_read_bytes"] == pytest.approx(4 << 20, rel=0.1)


def test_a_kernelbench_solution_is_gated_against_its_problem(python, tmp_path):
    cli = Cli(tmp_path, python)
    problem = MODEL.replace("return [torch", "assert torch.rand(1).is_cuda\n    return [torch")
    against = "--against", cli.write("problem.py", problem)
    assert " passed " in cli("run", cli.write("right.py", SOLUTION), *against).expect()
    cli("run", cli.write("zeros.py", SOLUTION.replace("* scale", "* 0")), *against).expect(1)
    slow = SOLUTION.replace("* scale", "* scale + 0 + 0 + 0 + 0")
    assert "over the threshold" in cli("gate", cli.write("slow.py", slow), *against).expect(1)


def test_pytorch_s_rivals_pass(python):
    kernels = [kernel["name"] for kernel in python.get("/kernels").json["kernels"]]
    rivals = [name for name in kernels if name.endswith("/pytorch")]
    assert len(rivals) >= 10
    for group, sizes in (False, {"n": [1, 100003]}), (True, {"m": 67, "n": 131, "k": 263}):
        chosen = [name for name in rivals if ("matmul" in name) == group and "row_" not in name]
        for result in python.run(kernel=chosen, params=sizes, iterations=2, warmup=0)["results"]:
            assert result["status"] == "ok", result
