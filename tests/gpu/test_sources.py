"""Sources that nvcc builds on the daemon's machine, and the arguments that real kernels take."""

import pytest

from support.cases import N, buffer
from support.cli import PROGRAMS, Cli
from support.gpu_plugins import launch

XY = ["x", "y"]
START = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
TRUTH = f"__global__ void truth(const float *x, float *y) {{ {START} y[i] = 2 * x[i]; }}\n"


def check(daemon, source, variants, buffers=None, **more):
    """Each variant is its steps. Gives an error's message, and otherwise the check's status."""
    problem = {
        "name": "doubled",
        "params": {"n": 16384},
        "buffers": buffers or [buffer("x", "f32", "in"), buffer("y", "f32", "out")],
        "reference": "truth",
    }
    listed = [
        {
            "problem": "doubled",
            "name": name,
            **(rest if isinstance(rest, dict) else {"steps": rest}),
        }
        for name, rest in {"truth": [launch("truth", XY)], **variants}.items()
    ]
    manifest = {"name": "doubled", "problems": [problem], "variants": listed, **more}
    plugin = daemon.upload(("doubled.cu", source), manifest)["id"]
    results = daemon.run(kernel=[f"doubled/{name}@{plugin}" for name in variants], iterations=3)
    return {
        r["kernel"].split("/")[1]: r["message"]
        if r["status"] == "error"
        else r["verification"]["status"]
        for r in results["results"]
    }


def test_a_whole_program_is_checked_against_its_own_cpu_function(gpu_daemon, tmp_path):
    cli = Cli(tmp_path, gpu_daemon)
    cli("init", cli.write("smooth.cu", PROGRAMS / "smooth.cu")).expect()
    results = cli("run", "smooth.cu", "--iterations", 3, "--json").json()["results"]
    timed = [result for result in results if result["status"] == "ok"]
    assert [result["verification"]["status"] for result in timed] == ["passed", "passed"]
    assert all(0 < result["timings"]["gpu"]["estimate_ns"] < 50_000 for result in timed)


ARGUMENTS = f"""
struct Job {{ char tag; const float *from; float2 by; }};
__constant__ float gains[2];
__global__ void by_struct(Job job, float3 more, float *y)
{{ {START} y[i] = job.from[i] * (job.by.y + more.z + job.tag); }}
__global__ void by_symbol(const float *x, float *y)
{{ {START} y[i] = x[i] * (gains[1] - gains[0]); }}
__global__ void __cluster_dims__(16) fixed(const float *x, float *y) {{ {START} y[i] = 2 * x[i]; }}
__global__ void any_cluster(const float *x, float *y)
{{
    {START}
    unsigned blocks;
    asm("mov.u32 %0, %cluster_nctarank;" : "=r"(blocks));
    y[i] = x[i] * blocks / 8;
}}
"""


def test_structs_offsets_symbols_and_clusters(gpu_daemon):
    pair = {"struct": [{"f32": 9}, {"f32": 4}], "align": 8}
    triple = {"struct": [{"f32": 9}, {"f32": 9}, {"f32": 1}]}
    job = {"struct": [{"i8": -3}, "x", pair]}
    gains = {"name": "g", "type": "f32", "count": 2, "fill": {"kind": "ramp", "step": 2}}
    filled = [{"symbol": "gains", "from": "g"}, launch("by_symbol", XY)]
    second_half = [{"buffer": name, "offset": "n / 2"} for name in XY]
    right = {
        "struct": [launch("by_struct", [job, triple, "y"])],
        "halves": [launch("truth", args, grid="n / 512") for args in (XY, second_half)],
        "symbol": {"buffers": [gains], "steps": filled},
        "fixed": [launch("fixed", XY)],
        "cluster": [launch("any_cluster", XY, cluster=[16])],
    }
    wrong = {
        "unfilled": [launch("by_symbol", XY)],
        "short": [launch("by_struct", [pair, triple, "y"])],
        "large": {"buffers": [gains | {"count": 3}], "steps": filled},
    }
    found = check(gpu_daemon, TRUTH + ARGUMENTS, right | wrong)
    assert {name: found[name] for name in right} == dict.fromkeys(right, "passed")
    assert found["unfilled"] == "failed"
    assert "24 bytes" in found["short"]
    assert "gains" in found["large"]


def test_a_kernel_launches_kernels(gpu_daemon):
    source = (
        TRUTH
        + "__global__ void parent(const float *x, float *y, int n)"
        + "{ truth<<<n / 256, 256>>>(x, y); }"
    )
    source += "void host(const float *x, float *y, int n) { parent<<<1, 1>>>(x, y, n); }"
    variants = {
        "launched": [launch("parent", [*XY, N], grid=1, block=1)],
        "called": [{"call": "host", "args": [*XY, N]}],
    }
    assert check(gpu_daemon, source, variants) == dict.fromkeys(variants, "passed")


LIBRARIES = """
#include <cub/block/block_load.cuh>
#include <cublas_v2.h>
__global__ void loaded(const float *x, float *y)
{
    float items[1];
    cub::LoadDirectBlocked(threadIdx.x, x + blockIdx.x * 256, items);
    y[blockIdx.x * 256 + threadIdx.x] = items[0] * (float)__nv_bfloat16(2.0f);
}
int open_blas(cublasHandle_t *handle) { return cublasCreate(handle); }
int scale(cublasHandle_t handle, float *y, int n)
{ float two = 2; return cublasSscal(handle, n, &two, y, 1); }
void copy(const float *x, float *y, int n)
{ cudaMemcpyAsync(y, x, 4 * n, cudaMemcpyDeviceToDevice); }
void refused(const float *x, float *y) { truth<<<1, 2048>>>(x, y); }
int main() {}
"""


def test_library_headers_and_calls_beside_launches(gpu_daemon):
    scale = {"call": "scale", "args": ["state", "y", N], "returns": "status"}
    variants = {
        "cub": [launch("loaded", XY)],
        "blas": {
            "setup": {"call": "open_blas", "args": ["state"], "returns": "status"},
            "steps": [{"call": "copy", "args": [*XY, N]}, scale],
        },
        "refused": [{"call": "refused", "args": XY}],
        "mixed": [{"call": "copy", "args": [*XY, N]}, launch("truth", ["y", "y"])],
    }
    found = check(gpu_daemon, TRUTH + LIBRARIES, variants)
    assert found.pop("refused") == "failed"
    assert found == dict.fromkeys(found, "passed")


@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_fp8_is_what_cuda_means_by_it(gpu_daemon, kind):
    """kgauge converts the scalar, and CUDA the constant beside it."""
    source = f"#include <cuda_fp8.h>\ntypedef __nv_fp8_{kind} fp8;\n"
    for name, by in {"truth": "0.375f", "given": "(float)by"}.items():
        more = ", fp8 by" if name == "given" else ""
        source += f"__global__ void {name}(const fp8 *x, fp8 *y{more})"
        source += f"{{ {START} y[i] = fp8((float)x[i] * {by}); }}\n"
    scalars = {"same": 0.375, "other": 0.75}
    variants = {name: [launch("given", [*XY, {f"f8{kind}": by}])] for name, by in scalars.items()}
    buffers = [buffer("x", f"f8{kind}", "in"), buffer("y", f"f8{kind}", "out")]
    assert check(gpu_daemon, source, variants, buffers) == {"same": "passed", "other": "failed"}
