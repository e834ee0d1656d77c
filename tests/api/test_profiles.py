"""Profiles where no counter can be read, and two of them side by side."""

import pytest

from support import ROOT, build_c
from support.fake_driver import ADD

ON_CPU = ADD | {"kernel": "vector_add/reference", "kind": "profile"}
PROFILE = ADD | {"kind": "profile"}


def no_counters(result):
    [warning] = [each for each in result["warnings"] if each["code"] == "no_counters"]
    return warning


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "benchmark", "set": "full"}, 'add "kind": "profile"'),
        ({"set": "ful"}, "full"),
        ({"metrics": "a.sum,b.sum"}, "give several as a list"),
        ({"tag": "mine"}, 'use "tags"'),
        ({"tool": "ncu", "counter_api": "range"}, "counter_api"),
        ({"tool": "ncu"}, "this run has none"),
    ],
)
def test_options_that_do_not_suit_are_refused(shared_daemon, fields, cause):
    assert cause in shared_daemon.post("/runs", ON_CPU | fields).problem(422)


def test_a_cpu_variant_is_checked_and_timed(shared_daemon):
    result = shared_daemon.result(**ON_CPU)
    assert (result["status"], result["timings"]["wall"]["count"]) == ("ok", 5)
    assert "runs on the cpu" in no_counters(result)["message"]
    assert "passes" not in result["profile"]


@pytest.mark.parametrize(
    ("platform", "remedy"),
    [({}, "NVreg_RestrictProfilingToAdminUsers=0"), ({"FAKE_CUDA_INTEGRATED": "1"}, "group debug")],
)
def test_without_permission_there_are_timings_launches_and_a_remedy(fake_driver, platform, remedy):
    cupti = build_c(ROOT / "tests" / "fakes" / "forbidding_cupti.c", "-DALONE")
    daemon = fake_driver.start(env={"KGAUGE_CUPTI": str(cupti)} | platform)
    feature = daemon.get("/devices").expect(200)["devices"][1]["features"]["counters"]
    assert remedy in feature["remedy"]
    result = daemon.result(**PROFILE)
    assert (result["status"], result["timings"]["wall"]["p50_ns"]) == ("ok", 51000)
    assert remedy in no_counters(result)["remedy"]
    [launch] = result["launches"]
    assert "counters" not in launch
    assert launch["occupancy"]["blocks_per_sm"] == 1536 // launch["block"][0]


def test_a_profiler_around_the_daemon_is_named(fake_driver):
    daemon = fake_driver.start(env={"NSYS_PROFILING_SESSION_ID": "1"})
    result = daemon.result(**PROFILE)
    assert (result["status"], result["clock"]) == ("ok", "gpu")
    assert "Nsight Systems" in no_counters(result)["message"]


@pytest.mark.parametrize("mark", ["NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NSYS_PROFILING_SESSION_ID"])
def test_no_ceilings_are_measured_under_a_profiler(start_daemon, mark):
    daemon = start_daemon(env={mark: "1"}, ceilings=True)
    assert "ceiling" not in daemon.result(**ON_CPU)
    assert "ceilings" not in daemon.get("/devices").json["devices"][0]


def test_two_profiles_are_set_side_by_side(fake_driver):
    daemon = fake_driver.start()
    run = daemon.run(**PROFILE | {"params": {"n": [50000, 101000]}})["id"]
    sides = {"a": f"{run}:0", "b": f"{run}:1"}
    comparison = daemon.get("/profiles/compare", query=sides).expect(200)
    time = comparison["rows"][0]
    assert (time["name"], time["a"], time["b"], time["ratio"]) == (
        "estimate_ns",
        50500,
        101500,
        101500 / 50500,
    )
    assert comparison["differences"] == ["they are of different sizes of the problem"]
    [pair] = comparison["launches"]
    [blocks] = [row for row in pair["rows"] if row["name"] == "blocks"]
    assert (blocks["a"], blocks["b"]) == (196, 395)
    text = daemon.get("/profiles/compare", query=sides | {"format": "text"}).expect(200)
    assert ["Blocks", "196", "395", "2.02"] in map(str.split, text.splitlines())


def test_a_side_must_name_one_profile(shared_daemon):
    sweep = shared_daemon.run(**ON_CPU | {"params": {"n": [100, 200]}})["id"]
    benchmark = shared_daemon.run(**ON_CPU | {"kind": "benchmark"})["id"]
    for side, status, cause in [
        (sweep, 422, f"choose among {sweep}:0"),
        (f"{sweep}:2", 404, 'no result "2"'),
        (benchmark, 422, "has no profile"),
        (10**9, 404, "b: "),
    ]:
        query = {"a": f"{sweep}:0", "b": side}
        assert cause in shared_daemon.get("/profiles/compare", query=query).problem(status)
    assert "a: give a profile" in shared_daemon.get("/profiles/compare").problem(400)
