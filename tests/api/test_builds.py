"""Compiling a source once, keeping the product, and compiling ahead. Only the GPU is a fake."""

import os
import signal
from pathlib import Path

import pytest

from support import MissingToolError
from support.compile import find_tool
from support.doubling import PATIENT, builders, until

SOURCE = """
template <int t> __global__ void vector_add(float *a, float *b, float *c, long n) { c[0] = t; }
__global__ void vector_add_plain(float *a, float *b, float *c, long n) { c[0] = 1; }
"""
ENDLESS = """
template <int depth, long id> struct tree {
    static const long size = tree<depth - 1, 2 * id>::size + tree<depth - 1, 2 * id + 1>::size;
};
template <long id> struct tree<0, id> { static const long size = 1; };
__global__ void vector_add_plain(float *a, float *b, float *c, long n) { c[0] = tree<21, 1>::size; }
"""
FOR_NVCC = "#include <cublas_v2.h>\n__global__ void other(__nv_bfloat16 *x) {}\nint main() {}"
TILED = {"params": {"tile": 1}, "defines": {"TILE": "tile"}}


@pytest.fixture
def start(fake_driver):
    """The fake driver is older than the toolkit, so it would not choose this NVRTC by itself."""
    toolkit = Path(find_tool("nvcc") or "/absent/nvcc").resolve().parents[1]
    libraries = sorted(toolkit.glob("lib*/libnvrtc.so.*"))
    if not libraries:
        raise MissingToolError("needs NVRTC")
    return lambda **env: fake_driver.start(env={"KGAUGE_NVRTC": str(libraries[0]), **env})


def upload(daemon, kernels, source=SOURCE, options=(), **more):
    """Each kernel is a variant, and they are named k0, k1 and so on."""
    step = {"grid": 1, "block": 1, "args": ["a", "b", "c", {"i64": "n"}]}
    variants = [
        {"problem": "vector_add", "name": f"k{i}", "steps": [step | {"launch": name}], **more}
        for i, name in enumerate(kernels)
    ]
    manifest = {"name": "built", "variants": variants, "compile_options": list(options)}
    return "@" + daemon.upload(("built.cu", source), manifest)["id"]


def run(daemon, kernel, **params):
    return daemon.run(kernel=kernel, params={"n": 100, **params}, **PATIENT)["results"]


def statuses(results):
    return [result["status"] for result in results]


def products(daemon):
    return sorted(daemon.data.glob("builds/*"))


def test_variants_and_sizes_share_one_product(start):
    daemon = start()
    kernel = upload(daemon, ["vector_add<1>", "vector_add<2>", "vector_add_plain"])
    assert statuses(run(daemon, kernel, n=[100, 200])) == 6 * ["ok"]
    assert len(products(daemon)) == 1


def test_a_product_outlasts_a_restart_and_a_change_to_the_manifest(start):
    daemon = start()
    run(daemon, upload(daemon, ["vector_add_plain"]))
    daemon.restart()
    assert statuses(run(daemon, upload(daemon, ["vector_add_plain"], description="new"))) == ["ok"]
    assert not builders(daemon)
    assert statuses(run(daemon, upload(daemon, ["vector_add_plain"], SOURCE + "// new"))) == ["ok"]
    assert builders(daemon)
    assert len(products(daemon)) == 2


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-9] + 9 * b"x"])
def test_a_damaged_product_is_compiled_again(start, damage):
    daemon = start()
    kernel = upload(daemon, ["vector_add_plain"])
    run(daemon, kernel)
    (product,) = products(daemon)
    whole = product.read_bytes()
    product.write_bytes(damage(whole))
    assert statuses(run(daemon, kernel)) == ["ok"]
    assert len(product.read_bytes()) == len(whole)
    assert product.read_bytes() != damage(whole)


def test_the_products_that_have_gone_longest_unused_are_deleted(start):
    daemon = start()
    (daemon.data / "builds").mkdir()
    newer, older, users_own = "0" * 64, "f" * 64, "release.tar"
    for age, name in enumerate([newer, older, users_own]):
        with (daemon.data / "builds" / name).open("wb") as file:
            file.truncate(200 << 20)
        os.utime(daemon.data / "builds" / name, (1000 - age, 1000 - age))
    run(daemon, upload(daemon, ["vector_add_plain"]))
    left = {path.name for path in products(daemon)}
    assert left & {newer, older, users_own} == {newer, users_own}
    assert {len(name) for name in left - {newer, users_own}} == {len(newer)}


@pytest.mark.parametrize("by_option", [True, False])
def test_a_header_on_the_daemons_machine_is_read_again(start, tmp_path, by_option):
    daemon = start()
    header = tmp_path / "mine.h"
    header.write_text("")
    source = f"#include <{header.name if by_option else header}>\n{SOURCE}"
    kernel = upload(daemon, ["vector_add_plain"], source, [f"-I{tmp_path}"] * by_option)
    assert statuses(run(daemon, kernel)) == ["ok"]
    header.write_text("#define vector_add_plain unknown_to_the_gpu")
    assert statuses(run(daemon, kernel)) == ["error"]


def test_one_variants_bad_name_spares_the_others(start):
    daemon = start()
    results = run(daemon, upload(daemon, ["vector_add<1>", "vector_ad_plain", "vector_add_plain"]))
    assert statuses(results) == ["ok", "error", "ok"]
    assert "vector_add_plain" in results[1]["message"]


def test_a_broken_source_fails_each_variant_with_its_own_line(start):
    daemon = start()
    for result in run(daemon, upload(daemon, ["vector_add<1>", "vector_add<2>"], SOURCE + "oops")):
        assert "does not compile: built.cu(4)" in result["message"]
        assert "oops" in result["compile_log"]
    assert not products(daemon)


def test_a_missing_compiler_gets_its_remedy(start, tmp_path):
    daemon = start(
        KGAUGE_NVRTC=str(tmp_path / "absent"), KGAUGE_NVCC="/absent", PATH="/usr/bin:/bin"
    )
    message = run(daemon, upload(daemon, ["vector_add_plain"]))[0]["message"]
    assert "set KGAUGE_NVRTC" in message
    assert "set KGAUGE_NVCC" in message


@pytest.mark.parametrize(
    "start_of_file",
    [
        "#include <cub/cub.cuh>\nint main() {}",
        FOR_NVCC,
        "__constant__ int g; void set(int *h) { cudaMemcpyToSymbol(g, h, 4); }",
        "#include <torch/extension.h>\n#include <thrust/device_vector.h>\n"
        "void bound(torch::Tensor t) { t.zero_(); }\n"
        'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("bound", &bound); }',
    ],
)
def test_nvcc_compiles_what_nvrtc_cannot(start, start_of_file):
    daemon = start()
    kernel = upload(daemon, ["vector_add<2>", "vector_add_plain"], start_of_file + SOURCE)
    assert [result.get("message") for result in run(daemon, kernel)] == [None, None]


def test_compiling_ends_at_the_deadline_or_with_its_builder(start):
    daemon = start()
    kernel = upload(daemon, ["vector_add_plain"], ENDLESS)
    result = daemon.result(kernel=kernel, params={"n": 100}, timeout_s=1)
    assert result["status"] == "timeout"
    assert 'in the stage "compiling"' in result["message"]
    until(lambda: not builders(daemon))

    submitted = daemon.submit(kernel=kernel, params={"n": 100})
    os.kill(*until(lambda: builders(daemon)), signal.SIGKILL)
    assert statuses(daemon.wait(submitted["id"])["results"]) == ["crashed"]

    submitted = daemon.submit(kernel=kernel, params={"n": 100})
    until(lambda: builders(daemon))
    daemon.post(f"/runs/{submitted['id']}/cancel").expect(200)
    until(lambda: not builders(daemon), limit_s=5)
    assert statuses(run(daemon, upload(daemon, ["vector_add_plain"]))) == ["ok"]


@pytest.mark.parametrize("integrated", [False, True])
def test_a_sweep_compiles_ahead_unless_the_gpu_is_integrated(start, fake_driver, integrated):
    daemon = start(**({"FAKE_CUDA_INTEGRATED": "1"} if integrated else {}))
    kernel = upload(daemon, ["vector_add<TILE>"], **TILED, constraints=["tile != 2"])
    with fake_driver.holding(0):
        sweep = daemon.submit(kernel=kernel, params={"n": 100, "tile": [1, 2, 3, 4]}, **PATIENT)
        until(lambda: len(products(daemon)) == (1 if integrated else 3))
        assert daemon.get(f"/runs/{sweep['id']}?wait=0.5").json["progress"]["done"] == 0
        assert len(products(daemon)) == (1 if integrated else 3)
    assert statuses(daemon.wait(sweep["id"])["results"]) == ["ok", "skipped", "ok", "ok"]
    assert len(products(daemon)) == 3


def test_nvccs_code_past_the_limit_is_refused_as_such(start, tmp_path):
    """A compiler takes long to make so much, so this one pads what the real one made."""
    padding = tmp_path / "nvcc"
    pad = "[ ! -e kernels.cubin ] || truncate -s 129M kernels.cubin"
    padding.write_text(f'#!/bin/sh\n"{find_tool("nvcc")}" "$@" || exit\n{pad}\n')
    padding.chmod(0o755)
    daemon = start(KGAUGE_NVCC=str(padding))
    (result,) = run(daemon, upload(daemon, ["vector_add_plain"], FOR_NVCC + SOURCE))
    assert result["message"] == "kernels.cubin is over the limit of 134217728 bytes"
    assert statuses(run(daemon, upload(daemon, ["vector_add_plain"]))) == ["ok"]
