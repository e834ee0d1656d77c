"""A wrong kernel is never timed as right, and a right one passes, on the GPU."""

import pytest

from corpus import gpu
from corpus.judge import judge, run, surprises, tally
from support import build_c, build_cuda, faults
from support.cases import N, buffer, call
from support.gpu_plugins import launch, upload_module


@pytest.fixture
def faulty(gpu_daemon):
    """Takes the faults away again, or every later run of vector_add would have them."""
    plugin = gpu_daemon.upload(
        build_cuda(faults.SOURCES / "faults.cu", "cubin"), faults.manifest("gpu")
    )
    yield gpu_daemon
    gpu_daemon.delete(f"/plugins/{plugin['id']}")


@pytest.mark.parametrize("has_truth", [True, False])
def test_each_fault_is_caught_and_named(faulty, has_truth):
    faults.assert_all_caught(faulty, "gpu", has_truth=has_truth)


@pytest.mark.parametrize("name", faults.REPLAYS)
def test_a_result_computed_once_is_caught(faulty, name):
    faults.assert_caught(faults.run(faulty, "vector_add", "gpu", [name])[name], "replayed")


def test_an_overrun_into_the_next_page_is_an_illegal_address(faulty):
    faults.assert_overruns_crash(faulty, "gpu")


def test_a_sum_in_any_order_passes_against_the_cpu_s(gpu_daemon):
    problem = {
        "name": "total",
        "params": {"n": 1},
        "buffers": [buffer("x", "f32", "in"), buffer("total", "f32", "out", 1)],
        "reference": "truth",
    }
    truth = {"problem": "total", "name": "truth", **call("sum_in_double", "x", "total", N)}
    manifest = {"name": "total", "problems": [problem], "variants": [truth]}
    gpu_daemon.upload(build_c(faults.SOURCES / "cases.c"), manifest)
    steps = [{"memset": "total"}, launch("sum_in_any_order", ["x", "total", N])]
    kernels = upload_module(gpu_daemon, "cubin", "total", {"atomic": {"steps": steps}})
    results = gpu_daemon.run(kernel=kernels, params={"n": [1, 1000, 1 << 20]}, iterations=3)[
        "results"
    ]
    assert [result["verification"]["status"] for result in results] == ["passed"] * 3
    assert [item["kind"] for item in results[2]["launches"]] == ["memset", "kernel"]


def test_no_wrong_kernel_passes_in_silence_and_right_ones_pass(gpu_daemon):
    outcomes = [each for problem in gpu.labelled_problems() for each in judge(gpu_daemon, problem)]
    listed = "\n".join(surprises(outcomes))
    assert set(tally(outcomes, right=False)) <= {"failed", "warned"}, listed
    assert set(tally(outcomes, right=True)) <= {"passed", "warned"}, listed


@pytest.mark.parametrize("kernel", ["wrong_halo", "wrong_dynamic_halo"])
@pytest.mark.parametrize("blocks", [2, 2048])
def test_a_halo_that_is_never_written_is_caught_in_every_block(gpu_daemon, kernel, blocks):
    problem = gpu.problem("blur", "f32", build_cuda(gpu.SOURCE, "cubin"))
    problem.params["c"] = 256 * blocks
    details = {"mismatches": 2 * blocks} | (
        {"where": "at offsets 0 and 255 of every 256"} if blocks > 2 else {}
    )
    faults.assert_caught(run(gpu_daemon, problem, [kernel], 1)[0], "shared_dependence", details)


def unset_variables(daemon, extension, variants):
    """For each list of kernels, which make one variant, the message that names its variables."""
    buffers = [buffer("x", "f32", "in"), buffer("y", "f32", "out")]
    manifest = {
        "name": "unset",
        "problems": [{"name": "unset", "params": {"n": 1024}, "buffers": buffers}],
        "variants": [
            {
                "problem": "unset",
                "name": f"v{number}",
                "steps": [launch(name, ["x", "y", N]) for name in names],
            }
            for number, names in enumerate(variants)
        ],
    }
    source = faults.SOURCES / "unset.cu"
    daemon.upload(source if extension == "cu" else build_cuda(source, extension), manifest)
    results = daemon.run(kernel="unset", iterations=1)["results"]
    assert [result["status"] for result in results] == ["ok"] * len(variants)
    return [
        "".join(each["message"] for each in result["warnings"] if each["code"] == "unset_variable")
        for result in results
    ]


@pytest.mark.parametrize("extension", ["cu", "ptx"])
def test_a_variable_that_is_read_and_never_set_is_named(gpu_daemon, extension):
    variants = [
        ["reads_taps"],
        ["reads_table"],
        ["fills_table", "reads_table"],
        ["reads_given"],
        ["stages"],
    ]
    taps, table, *others = unset_variables(gpu_daemon, extension, variants)
    assert "reads taps, which nothing sets" in taps
    assert "reads model::table, which nothing sets" in table
    assert others == [""] * 3


def test_a_cubins_constant_that_holds_only_zeros_is_named(gpu_daemon):
    assert "reads taps, which" in unset_variables(gpu_daemon, "cubin", [["reads_taps"]])[0]
