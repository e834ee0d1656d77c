"""What rankings, gates, history and comparisons make of the way that a result was timed."""

import copy
import csv

import pytest

from support import ROOT, build_c
from support.cases import warning_codes
from support.fake_driver import ADD, ADD_PTX
from support.stored import kgauge

LAUNCHER = r"""
#include <dlfcn.h>
#include <stdint.h>
#include <unistd.h>

static void *driver(const char *name)
{
    int (*find)(const char *, void **, int, uint64_t, int *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    void *function;
    find(name, &function, 12000, 0, 0);
    return function;
}

/* The GPU adds the first `on_gpu` elements, and the host adds the rest and then dawdles. */
void add(const float *a, const float *b, float *c, int64_t n, int64_t on_gpu, int sleep_us,
         int period)
{
    static int calls;
    int (*launch)(const char *, int, int, int, int, int, int, int, void *, void **) =
        driver("cuLaunchKernel");
    launch("vector_add", 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&a, &b, &c, &on_gpu});
    for (int64_t i = on_gpu; i < n; i++)
        c[i] = a[i] + b[i];
    if (sleep_us && ++calls % period == 0)
        usleep(sleep_us);
}
"""
SIZE = {"n": 5000}


def upload(daemon, file, step):
    variant = {"problem": "vector_add", "name": "mine", "steps": [step]}
    return daemon.upload(file, {"name": "mine", "variants": [variant]})["id"]


def upload_plain(daemon):
    step = {"launch": "vector_add", "grid": [1], "block": [1], "args": [*"abc", {"i64": "n"}]}
    return upload(daemon, ("mine.ptx", ADD_PTX), step)


def upload_launcher(daemon, on_gpu="n / 2", sleep_us=2000, period=1):
    arguments = [*"abc", {"i64": "n"}, {"i64": on_gpu}, {"i32": sleep_us}, {"i32": period}]
    return upload(daemon, build_c(LAUNCHER, "-ldl"), {"call": "add", "args": arguments})


def test_a_launcher_that_works_on_the_host_is_never_called_faster(fake_driver):
    daemon = fake_driver.start()
    baseline = upload_plain(daemon)
    upload_launcher(daemon, "n", 0)
    before = daemon.run(kernel="vector_add/mine", params=SIZE, iterations=5)
    candidate = upload_launcher(daemon)
    run = daemon.run(kernel=["vector_add/mine", "vector_add/naive"], params=SIZE, iterations=5)
    mine, naive = run["results"]
    assert mine["timings"]["wall"]["estimate_ns"] < naive["timings"]["wall"]["estimate_ns"]
    assert "host_work" in warning_codes(mine)
    assert [mine["ranking"]["rank"], naive["ranking"]["rank"]] == [2, 1]
    assert mine["ranking"]["counted_ns"] == mine["host_call_ns"] > 2e6
    table = kgauge("show", str(run["id"]), "--data", daemon.data).stdout
    assert "on host" in table
    assert table.index("naive") < table.index("mine")

    rows = daemon.get("/compare", query={"a": before["id"], "b": run["id"]}).expect(200)["rows"]
    assert rows[0]["advice"] == "slower"

    request = {"baseline": f"@{baseline}", "candidate": f"@{candidate}", "params": SIZE}
    gate = daemon.post("/gates", request).expect(409)
    assert gate["cases"][0]["ratio"] < 1
    assert gate["verdict"] == "fail"
    for form in "json", "markdown", "junit":
        assert "its time on the host" in daemon.get(f"/runs/{gate['id']}?format={form}").text
    assert "its time on the host" in kgauge("show", str(gate["id"]), "--data", daemon.data).stdout


def test_work_on_the_host_at_every_twelfth_call_counts_in_exports_and_history(fake_driver):
    daemon = fake_driver.start()
    request = {"kernel": "vector_add/mine", "params": {"n": 1000}, "iterations": 60}
    for launcher in [("n", 0)] * 5 + [("n / 2", 12000, 12)] * 3:
        upload_launcher(daemon, *launcher)
        run = daemon.run(**request)
    (result,) = run["results"]
    assert "host_work" in warning_codes(result)
    assert result["host_call_ns"] > 800e3
    (entry,) = daemon.get(f"/runs/{run['id']}?format=bencher").json.values()
    assert entry["latency"]["value"] == pytest.approx(result["host_call_ns"])
    (series,) = daemon.get("/history").expect(200)["series"]
    assert series["points"][-1]["host_call_ns"] == pytest.approx(result["host_call_ns"])
    assert [(each["index"], each["ratio"] > 100) for each in series["changes"]] == [(5, True)]


def test_a_stripped_cuda_library_is_loaded_once_for_each_variant(fake_driver):
    source = (
        LAUNCHER
        + """
    #include <stdio.h>
    __attribute__((section(".nv_fatbin"), used)) static const char image[] = "kernels";
    __attribute__((constructor)) static void announce(void) { puts("loaded"); fflush(stdout); }
    """
    )
    step = {"call": "add", "args": [*"abc", {"i64": "n"}, {"i64": "n"}, {"i32": 0}, {"i32": 1}]}
    variants = [{"problem": "vector_add", "name": name, "steps": [step]} for name in "pq"]
    daemon = fake_driver.start()
    daemon.upload(build_c(source, "-ldl"), {"name": "mine", "variants": variants})
    run = daemon.run(
        kernel=["vector_add/p", "vector_add/q"], params={"n": [8, 9, 10]}, iterations=3
    )
    assert [result["status"] for result in run["results"]] == ["ok"] * 6
    assert sum(result.get("log", "").count("loaded") for result in run["results"]) == 2


@pytest.fixture
def measured(fake_driver):
    daemon = fake_driver.start()
    return daemon, daemon.run(**ADD)


def import_whole(daemon, run):
    samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
    body = {"source": "a test", "run": run, "samples": samples}
    return daemon.post("/imports", body).expect(201)


def store_again(daemon, run, factor, method, pace):
    """Imports a copy of the run, as if it had been timed otherwise, and gives its id."""
    run = copy.deepcopy(run)
    (result,) = run["results"]
    timing = result["timings"]["gpu"]
    timing.update({name: factor * timing[name] for name in timing if name.endswith("_ns")})
    del timing["method"], result["pace"]
    timing.update({"method": method} if method else {})
    result.update({"pace": pace} if pace else {})
    return import_whole(daemon, run)["id"]


def test_history_marks_a_new_method_and_does_not_blame_the_code(measured):
    daemon, run = measured
    ways = [(1.1, None, None)] * 4 + [(1, "serial_trace", "burst")] * 4
    ways += [(1.2, "serial_trace", "sustained")] + [(1.5, "events", "burst")] * 3
    ids = [store_again(daemon, run, *way) for way in ways]
    daemon.delete(f"/runs/{run['id']}").expect(204)
    (series,) = daemon.get("/history").expect(200)["series"]
    assert [(point.get("method"), point.get("pace")) for point in series["points"]] == [
        way[1:] for way in ways
    ]
    (change,) = series["changes"]
    assert (change["run"], change["ratio"]) == (ids[9], pytest.approx(1.5))
    marks = [(each["index"], each["field"], each.get("after")) for each in series["annotations"]]
    assert marks == [
        (4, "method", "serial_trace"),
        (4, "pace", "burst"),
        (8, "pace", "sustained"),
        (9, "method", "events"),
        (9, "pace", "burst"),
    ]


def test_a_comparison_does_not_blame_the_code_for_the_way_of_timing(measured):
    daemon, run = measured
    first = store_again(daemon, run, 1, "serial_trace", "burst")
    for way, advice, message in (
        ((None, None), "not_comparable", "another method of timing"),
        (("serial_trace", "sustained"), "not_comparable", "another pace"),
        (("events", "burst"), "similar", "both sides are the same code"),
    ):
        query = {"a": first, "b": store_again(daemon, run, 1.1, *way)}
        (row,) = daemon.get("/compare", query=query).expect(200)["rows"]
        assert (row["advice"], row["message"].split(",")[0]) == (advice, message)


def test_a_sustained_time_beside_a_burst_is_flagged(fake_driver):
    daemon = fake_driver.start()
    run = daemon.run(**ADD | {"params": {"n": 50000, "block": [128, 256]}})
    run["results"][1]["pace"] = "sustained"
    results = import_whole(daemon, run)["results"]
    assert ["paces_differ" in warning_codes(result) for result in results] == [False, True]


def test_csv_names_the_method_and_the_pace(measured):
    daemon, run = measured
    (row,) = csv.DictReader(daemon.get(f"/runs/{run['id']}?format=csv").text.splitlines())
    assert (row["timing_method"], row["timing_pace"]) == ("events_alone", "burst")


def test_without_cupti_a_launcher_with_wall_time_alone_is_ranked_with_the_rest(fake_driver):
    """The fake runs kernels at once, so any launcher seems to use a stream of its own."""
    daemon = fake_driver.start()
    upload_launcher(daemon)
    run = daemon.run(kernel=["vector_add/mine", "vector_add/naive"], params=SIZE, iterations=5)
    assert [result["clock"] for result in run["results"]] == ["wall", "gpu"]
    ranking, timings = run["results"][1]["ranking"], run["results"][1]["timings"]
    assert (ranking["of"], ranking["counted_ns"]) == (2, timings["wall"]["estimate_ns"])


@pytest.mark.parametrize(
    ("capped", "timed", "pace"), [(0, 1, "burst"), (1, 2, "burst"), (9, 2, "sustained")]
)
def test_a_kernel_that_reaches_the_power_limit_is_timed_again(fake_driver, capped, timed, pace):
    nvml = build_c(ROOT / "tests" / "fakes" / "nvml.c")
    daemon = fake_driver.start(env={"KGAUGE_NVML": str(nvml), "FAKE_NVML_CAPPED": str(capped)})
    result = daemon.result(**ADD)
    assert (result["log"].count("reading"), result["pace"]) == (timed, pace)
    assert result["timings"]["gpu"]["count"] == ADD["iterations"]
