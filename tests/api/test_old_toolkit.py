"""Builds with JetPack 6's NVRTC and nvcc, and what its CUPTI offers. Only the GPU is a fake.

KGAUGE_TEST_TOOLKIT is the folder of a CUDA 12.2 or 12.6 toolkit, as `scripts/toolchain` prints it.
"""

import ctypes
import os
import re
from pathlib import Path

import pytest

from support import ROOT
from support.doubling import PATIENT

TOOLKIT = os.environ.get("KGAUGE_TEST_TOOLKIT", "")
pytestmark = pytest.mark.skipif(not TOOLKIT, reason="needs KGAUGE_TEST_TOOLKIT: CUDA 12.2 or 12.6")

KERNEL = "__global__ void vector_add(float *a, float *b, float *c, long n) { %s; }\n"
C_HEADERS = ["cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "cstdlib"]


def build(fake_driver, compiler, source, **env):
    """Builds with that compiler alone, runs the kernel, and returns the stored product."""
    tools = {"KGAUGE_NVRTC": "/absent", "KGAUGE_NVCC": "/absent"}
    paths = {"NVRTC": Path(TOOLKIT, "lib/libnvrtc.so.12"), "NVCC": Path(TOOLKIT, "bin/nvcc")}
    tools[f"KGAUGE_{compiler}"] = str(paths[compiler].resolve())
    daemon = fake_driver.start(env=tools | env)
    step = {"launch": "vector_add", "grid": 1, "block": 1, "args": ["a", "b", "c", {"i64": "n"}]}
    manifest = {
        "name": "old",
        "variants": [{"problem": "vector_add", "name": "k", "steps": [step]}],
    }
    plugin = daemon.upload(("old.cu", source), manifest)["id"]
    result = daemon.result(kernel=f"@{plugin}", params={"n": 100}, **PATIENT)
    assert result["status"] == "ok", result
    assert "warning" not in result.get("log", "")
    [product] = daemon.data.glob("builds/*")
    return product.read_bytes()


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (C_HEADERS, "c[0] = FLT_MAX + std::int32_t{INT_MAX}"),
        (
            ["climits", "cuda/atomic", "cuda/barrier", "cuda/std/limits", "cfloat", "cstring"],
            "cuda::atomic_ref<float>(*c).store(cuda::std::numeric_limits<float>::max() - INT_MAX)",
        ),
        (
            ["limits", "type_traits"],
            "c[0] = std::numeric_limits<float>::max() * std::is_same_v<int, int>",
        ),
    ],
    ids=["C's", "libcu++'s", "traits"],
)
def test_nvrtc_takes_common_headers(fake_driver, headers, body):
    source = "".join(f"#include <{name}>\n" for name in headers) + KERNEL % body
    product = build(fake_driver, "NVRTC", source)
    assert b".target sm_87" in product
    assert b"\x7fELF" in product


@pytest.mark.parametrize("compiler", ["NVRTC", "NVCC"])
@pytest.mark.parametrize(("gpu", "target"), [("90", b"sm_90a\n"), ("120", b"sm_90\n")])
def test_a_gpu_newer_than_the_compiler_gets_portable_ptx(fake_driver, compiler, gpu, target):
    product = build(fake_driver, compiler, KERNEL % "c[0] = 1", FAKE_CUDA_CAPABILITY=gpu)
    assert b".target " + target in product
    assert (b"\x7fELF" in product) == (gpu == "90")


@pytest.fixture(scope="module")
def cupti():
    return ctypes.CDLL(f"{TOOLKIT}/lib/libcupti.so.12")


@pytest.mark.parametrize("user", ["cuda/sampler.c", "record/recorder/recorder.h"])
def test_cupti_has_each_function_that_sampling_and_recording_need(cupti, user):
    names = re.findall(r"X\((cupti\w+)\)", (ROOT / "src" / user).read_text())
    assert names
    assert [name for name in names if not hasattr(cupti, name)] == []


def test_a_library_for_a_newer_gpu_carries_ptx(fake_driver):
    nvcc = str(Path(TOOLKIT, "bin/nvcc"))
    daemon = fake_driver.start(env={"KGAUGE_NVCC": nvcc, "FAKE_CUDA_CAPABILITY": "120"})
    source = (
        KERNEL % "c[0] = 1" + "void launch(float *c) { if (!c) vector_add<<<1, 1>>>(c, c, c, 1); }"
    )
    variant = {"problem": "vector_add", "name": "k", "steps": [{"call": "launch", "args": ["c"]}]}
    plugin = daemon.upload(("old.cu", source), {"name": "old", "variants": [variant]})["id"]
    result = daemon.result(kernel=f"@{plugin}", params={"n": 100}, **PATIENT)
    products = [path.read_bytes() for path in daemon.data.glob("builds/*")]
    assert any(b".nv_fatbin" in product for product in products), result
