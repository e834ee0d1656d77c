"""What a placement refuses. The maps themselves need a GPU."""

import pytest

from support import build_c, build_cuda, doubling
from support.doubling import QUICK


def refusal(daemon, kernel, **more):
    return daemon.post("/runs", {"kind": "placement", "kernel": kernel, **more}).problem(422)


def enter(daemon, file, name, step):
    variant = {"problem": "vector_add", "name": name, "steps": [step]}
    return daemon.upload(file, {"name": name, "variants": [variant]})["kernels"]


def test_a_shared_object_and_the_cpu_have_no_map(daemon):
    kernels = enter(daemon, doubling.library(), "library", {"call": "twice"})
    assert "a .so launches its kernels itself; upload the kernel as a .cu" in refusal(
        daemon, kernels
    )
    assert "the cpu, which has no SMs" in refusal(daemon, "vector_add/reference")


def test_a_cubin_has_no_map(daemon):
    cubin = build_cuda('extern "C" __global__ void k() {}', "cubin")
    kernels = enter(daemon, cubin, "binary", {"launch": "k", "grid": 1, "block": 1})
    assert "a .cubin has only machine code; upload the .cu or .ptx" in refusal(daemon, kernels)


def test_ptx_needs_a_gpu(daemon):
    ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }\n"
    enter(daemon, ("k.ptx", ptx), "text", {"launch": "k", "grid": 1, "block": 1})
    assert "there is no GPU" in refusal(daemon, "vector_add")


def test_only_a_placement_takes_its_fields_or_has_a_map(shared_daemon):
    request = {"kernel": "vector_add/reference", "params": {"n": 4}, **QUICK}
    for field in ["trace_threads", "trace_blocks"]:
        detail = shared_daemon.post("/runs", {**request, field: 1}).problem(422)
        assert detail.startswith(f"{field}: only a run")
    assert "A benchmark has no SM map" in shared_daemon.post(
        "/runs?wait=60&format=map", request
    ).expect(200)


@pytest.mark.parametrize("moved", ["i % 2", "i == 1", "i == 2", "i == 1 || i == 4", "i % 16 == 2"])
def test_an_output_that_comes_and_goes_as_an_sm_s_id_does_only_varies(daemon, moved):
    source = f"void tell(int *y) {{ static int i; *y = 1 + ({moved}); i++; }}"
    problem = {
        "name": "where",
        "buffers": [{"name": "y", "type": "i32", "count": 1, "role": "out"}],
    }
    variant = {
        "problem": "where",
        "name": "it",
        "runs_on": "cpu",
        "steps": [{"call": "tell", "args": ["y"]}],
    }
    daemon.upload(build_c(source), {"name": "where", "problems": [problem], "variants": [variant]})
    result = daemon.result(kernel="where", **QUICK)
    assert result["status"] == "ok", result["message"]
    assert "output_varies" in [warning["code"] for warning in result["warnings"]]
