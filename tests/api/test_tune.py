"""Tuning, on the cpu. A point's time is a wait that its parameters choose."""

import json
import signal
import struct
from pathlib import Path

import pytest

from support import MissingToolError, doubling
from support.cli import Cli
from support.compile import find_tool
from support.doubling import ACT, until
from support.fake_driver import ADD_PTX

# The fastest is x=5 y=2, and `idle` does nothing.
BOWL = "30 + 60 * ((x - 5) * (x - 5) + (y - 2) * (y - 2))"
SPACE = {"x": list(range(8)), "y": list(range(6))}
QUICK = {"iterations": 9, "warmup": 1, "cache": "hot"}


def variant(spin=BOWL, act=0, name="tuned", **more):
    args = ["x_in", "y_out", {"i32": "n"}, {"i32": act}, {"i32": spin}]
    steps = [{"call": "twice", "args": args}]
    return doubling.variant(name) | {"params": {"x": 0, "y": 0, "idle": 0}, "steps": steps} | more


def manifest(*variants, reference=True):
    """The buffers are renamed, since x and y are parameters here."""
    problem = doubling.problem()
    for buffer, name in zip(problem["buffers"], ("x_in", "y_out"), strict=True):
        buffer["name"] = name
    truth = [variant(0, name="reference", params={})] if reference else []
    if not reference:
        del problem["reference"]
    return {"name": "twice", "problems": [problem], "variants": [*truth, *variants]}


def install(daemon, *variants, **options):
    daemon.upload(doubling.library(), manifest(*(variants or [variant()]), **options))


def request(**more):
    return {"kind": "tune", "kernel": "twice", "params": SPACE, **QUICK} | more


def tried(run):
    return [(result["params"]["x"], result["params"]["y"]) for result in run["results"]]


def winner(setting):
    return setting["params"]["x"], setting["params"]["y"]


def test_the_best_point_is_found_and_measured_again(daemon):
    install(daemon)
    run = daemon.run(**request(evaluations=36))
    assert (run["state"], run["progress"], run["kernels"]) == (
        "done",
        {"done": 36, "total": 36},
        ["twice/tuned"],
    )
    assert tried(run)[0] == (0, 0) and len(set(tried(run))) == 36
    assert all(result["verification"]["status"] == "passed" for result in run["results"])
    best, (size,) = run["best"], run["tuning"]["sizes"]
    assert (best["kernel"], best["params"]) == ("twice/tuned", {"n": 64, "x": 5, "y": 2, "idle": 0})
    assert 1 < best["ci_low"] <= best["speedup"] <= best["ci_high"] and best["speedup"] > 10
    assert run["tuning"]["confirmed"] and size["leaders"][0]["params"] == best["params"]
    assert (size["leaders"][-1]["is_default"], size["leaders"][-1]["speedup"]) == (True, 1)
    assert daemon.get("/history").expect(200)["series"] == []
    assert daemon.get("/runs?kind=tune").expect(200)["runs"][0]["best"] == best
    samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
    imported = daemon.post("/imports", {"source": "a test", "run": run, "samples": samples}).expect(
        201
    )
    assert imported["best"] == best


def test_markdown_names_the_winner_and_lists_only_the_leaders(daemon):
    install(daemon, variant("x == 5 ? 20 : 2000", act=f"x == 7 ? {ACT['wrong']} : 0"))
    run = daemon.run(**request(params={"x": [0, 5, 7]}))
    page = daemon.get(f"/runs/{run['id']}?format=markdown").expect(200)
    (line,) = [line for line in page.splitlines() if line.startswith("Best: `twice/tuned ")]
    assert "x=5" in line and f"{run['best']['speedup']:.3f}x (" in line
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| `")]
    assert [row[1] for row in rows] == ["1", "2"] and "x=5" in rows[0][0]
    assert rows[1][3] == "the defaults |"
    assert "Points tried: 3, of which 1 failed" in page and "differ from the reference" in page


def test_a_plainly_slow_point_gets_few_samples(daemon):
    install(daemon, variant("100 + 2000 * x"))
    run = daemon.run(**request(params={"x": [0, 1, 2]}, iterations=20, warmup=200))
    timings = [result["timings"]["wall"] for result in run["results"]]
    assert [timing["count"] for timing in timings] == [20, 3, 3]
    assert [timing["warmup"] == 200 for timing in timings] == [True, False, False]


@pytest.mark.parametrize("samples", [3, 9])
def test_delays_in_a_few_samples_do_not_keep_a_point_from_the_finals(daemon, samples):
    """The quick point loses every third launch, until another point has had a turn."""
    delay = """
        static int calls, is_over;
        is_over |= calls && spin_us > 20;
        if (spin_us == 20 && !is_over && ++calls % 3 == 0)
            usleep(60000);
    """
    daemon.upload(doubling.library_with(delay), manifest(variant("x == 7 ? 20 : 2000")))
    run = daemon.run(**request(params={"x": list(range(12))}, iterations=samples))
    (delayed,) = [each["timings"]["wall"] for each in run["results"] if each["params"]["x"] == 7]
    assert delayed["estimate_ns"] > 15e6
    assert winner(run["best"]) == (7, 0)


def test_a_point_that_keeps_stalling_loses_the_finals(daemon):
    stall = "static int calls; if (spin_us == 20 && ++calls % 3 == 0) usleep(60000);"
    daemon.upload(doubling.library_with(stall), manifest(variant("x == 1 ? 20 : 2000")))
    assert winner(daemon.run(**request(params={"x": [0, 1]}))["best"]) == (0, 0)


def test_a_parameter_that_does_nothing_ties_and_does_not_matter(daemon):
    install(daemon, variant("x == 5 ? 20 : 4000"))
    run = daemon.run(**request(params={"x": [0, 2, 4, 5], "idle": [0, 1]}, precision=0.3))
    (size,) = run["tuning"]["sizes"]
    assert len(run["results"]) == run["progress"]["total"] == 8
    assert [each["params"]["x"] for each in size["leaders"] if each.get("tied")] == [5]
    assert size["importance"]["x"] > 0.8


@pytest.mark.parametrize("reference", [True, False])
def test_a_point_that_fails_costs_only_itself_and_never_wins(daemon, reference):
    acts = f"x == 1 ? {ACT['wrong']} : x == 2 ? {ACT['crash']} : x == 3 ? {ACT['hang']} : 0"
    install(daemon, variant("x == 0 ? 2000 : x == 4 ? 500 : 0", acts), reference=reference)
    run = daemon.run(**request(params={"x": [0, 1, 2, 3, 4]}, timeout_s=2))
    statuses = {result["params"]["x"]: result["status"] for result in run["results"]}
    assert statuses == {0: "ok", 1: "wrong_result", 2: "crashed", 3: "timeout", 4: "ok"}
    assert (run["state"], winner(run["best"])) == ("done", (4, 0))


def test_with_no_reference_all_variants_are_held_to_the_first(daemon):
    install(daemon, variant(2000), variant(0, ACT["wrong"], name="wrong"), reference=False)
    run = daemon.run(**request(params={"x": [0, 1]}))
    assert (run["best"]["kernel"], run["counts"]) == ("twice/tuned", {"ok": 2, "wrong_result": 2})


def test_a_point_that_nothing_can_check_never_wins(daemon):
    install(daemon, variant(0, ACT["wrong"], constraints=["x > 0"]), reference=False)
    run = daemon.run(**request())
    assert (run["state"], "best" in run) == ("failed", False)
    assert run["message"].startswith("twice/tuned cannot be checked")


def test_the_search_ends_if_the_defaults_are_the_truth_and_fail(daemon):
    install(daemon, variant(0, f"x == 0 ? {ACT['crash']} : 0"), reference=False)
    run = daemon.run(**request())
    assert (run["state"], run["counts"]) == ("failed", {"crashed": 1})


def test_a_tune_in_which_nothing_passes_fails(daemon):
    install(daemon, variant(act=ACT["wrong"]))
    run = daemon.run(**request(evaluations=3))
    assert (run["state"], "best" in run, run["counts"]) == ("failed", False, {"wrong_result": 3})
    assert run["message"].startswith("no point of twice n=64 ")


def test_several_sizes_have_their_own_winners_and_one_for_all(daemon):
    install(daemon, variant("x == 1 ? 50 : x == n ? 5 : x == 0 ? 4000 : 8000"))
    run = daemon.run(**request(params={"x": [1, 2, 3], "n": [2, 3]}))
    assert [
        (size["params"], size["leaders"][0]["params"]["x"]) for size in run["tuning"]["sizes"]
    ] == [({"n": 2}, 2), ({"n": 3}, 3)]
    assert run["best"]["params"] == {"x": 1, "y": 0, "idle": 0}
    assert run["best"]["speedup"] > 4, "the defaults are measured although they are not listed"


def test_the_best_for_all_sizes_need_not_lead_at_any(daemon):
    """At each size, three settings are quicker than x=3, and they are slow at the other."""
    install(daemon, variant("x == 3 ? 26 : (x < 3) == (n == 2) ? 20 : 16000"))
    run = daemon.run(**request(params={"x": list(range(7)), "n": [2, 3]}))
    assert run["best"]["params"]["x"] == 3


def test_the_best_for_all_sizes_is_found_among_the_settings_that_suit_them_all(daemon):
    install(
        daemon, variant("x == 0 ? 8000 : x == 1 ? 300 : 10", constraints=["n % max(x, 1) == 0"])
    )
    run = daemon.run(**request(params={"x": [1, 2, 3, 4, 8, 9, 27], "n": [8, 27]}))
    assert run["best"]["params"]["x"] == 1


def test_variants_compete(daemon):
    install(daemon, variant("3000 + 500 * x"), variant("900 - 800 * x", name="other"))
    best = daemon.run(**request(params={"x": [0, 1]}))["best"]
    assert (best["kernel"], best["params"]["x"]) == ("twice/other", 1)


def test_a_vast_and_sparse_space_is_searched_and_a_larger_one_refused(daemon):
    install(daemon, variant(0, constraints=["(x + y) % 97 == 0", "100 / idle > 1"]))
    space = {"x": list(range(1000)), "y": list(range(100)), "idle": list(range(100))}
    run = daemon.run(**request(params=space, evaluations=20))
    assert (run["counts"], "speedup" in run["best"]) == ({"ok": 20}, False)
    space["y"].append(100)
    assert "over 10000000 combinations" in daemon.post("/runs", request(params=space)).problem(422)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"params": {"n": [1, 2], "x": [3, 3]}}, "nothing to tune"),
        ({"params": SPACE | {"n": list(range(1, 18))}}, "limit of 16 sizes"),
        ({"params": SPACE | {"n": [1, 2]}, "evaluations": 2001}, "limit of 4000"),
        ({"params": {"z": [1, 2]}}, "unknown parameter"),
        ({"kind": "benchmark", "evaluations": 5}, 'only a run with "kind": "tune"'),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(daemon, changes, words):
    install(daemon)
    assert words in daemon.post("/runs", request(**changes)).problem(422)


def start_long_tune(daemon, **more):
    install(daemon, variant("3000 + x"))
    run = daemon.submit(**request(params={"x": list(range(1000))}, **more))
    until(lambda: daemon.get(f"/runs/{run['id']}").json["progress"]["done"] > 1)
    return run["id"]


def test_a_cancelled_search_keeps_its_best(daemon):
    id_ = start_long_tune(daemon, evaluations=1000)
    daemon.post(f"/runs/{id_}/cancel").expect(200, 202)
    run = daemon.wait(id_)
    times = [result["timings"]["wall"]["p50_ns"] for result in run["results"]]
    assert (run["state"], run["tuning"]["confirmed"], run["best"]["estimate_ns"]) == (
        "cancelled",
        False,
        min(times),
    )


def test_a_time_ends_the_search(daemon):
    install(daemon, variant("3000 + x"))
    run = daemon.run(**request(params={"x": list(range(1000))}, search_s=0.3))
    assert run["state"] == "done" and 1 <= len(run["results"]) <= 0.3 / 0.027 + 2


def test_a_paused_search_goes_on_where_it_was(daemon):
    id_ = start_long_tune(daemon, evaluations=30)
    urgent = daemon.run(kernel="twice/reference", priority=1, **QUICK)
    run = daemon.wait(id_)
    assert urgent["finished_at"] < run["finished_at"] and run["state"] == "done"
    assert len(run["results"]) == len(set(tried(run))) == 30


def test_the_leaders_give_way_too_and_what_mattered_outlasts_the_pause(daemon):
    install(daemon, variant("20000 + 5000 * x"))
    id_ = daemon.submit(**request(params={"x": [0, 1, 2]}))["id"]
    until(lambda: "again" in daemon.get(f"/runs/{id_}").json["progress"].get("stage", ""))
    urgent = daemon.run(kernel="twice/reference", priority=1, **QUICK)
    run = daemon.wait(id_)
    assert urgent["finished_at"] < run["finished_at"]
    assert (run["counts"], run["tuning"]["confirmed"]) == ({"ok": 3}, True)
    assert run["tuning"]["sizes"][0]["importance"] == {"x": 1}


def start_needle_hunt(daemon, **more):
    """Only the defaults are valid, and it would take minutes to find that out."""
    slow = " + ".join(100 * ["x * y"]) + " + x + y + idle == 0"
    install(daemon, variant(0, constraints=[slow]))
    space = {"x": list(range(1000)), "y": list(range(100)), "idle": list(range(100))}
    id_ = daemon.submit(**request(params=space, **more))["id"]
    until(lambda: daemon.get(f"/runs/{id_}").json["progress"]["done"] == 1)
    return id_


def test_a_hunt_for_valid_points_can_be_paused_and_cancelled(daemon):
    id_ = start_needle_hunt(daemon)
    urgent = daemon.submit(kernel="twice/reference", priority=1, **QUICK)
    assert daemon.wait(urgent["id"], 30)["state"] == "done"
    daemon.post(f"/runs/{id_}/cancel").expect(200, 202)
    run = daemon.wait(id_, 30)
    assert (run["state"], winner(run["best"])) == ("cancelled", (0, 0))


def test_a_hunt_for_valid_points_ends_with_its_time(daemon):
    run = daemon.wait(start_needle_hunt(daemon, search_s=1), 30)
    assert (run["state"], run["best"]["is_default"]) == ("done", True)


def test_a_killed_daemon_keeps_the_best(daemon):
    id_ = start_long_tune(daemon, evaluations=1000)
    daemon.kill()
    run = daemon.start().get(f"/runs/{id_}").json
    assert (run["state"], run["tuning"]["confirmed"]) == ("failed", False)
    assert winner(run["best"]) in tried(run)


def test_ctrl_c_prints_the_best_so_far(daemon, tmp_path):
    install(daemon, variant("3000 + x"))
    cli = Cli(tmp_path, daemon)
    command = cli.start("tune", "twice", "x=0..999:1", "--evaluations", 1000, "--iterations", 5)
    until(lambda: any("best" in run for run in daemon.get("/runs").json["runs"]))
    command.send_signal(signal.SIGINT)
    assert "best so far, not measured again: twice/tuned x=" in cli.finish(command).out


def test_a_winner_that_may_be_no_faster_says_so(daemon, tmp_path):
    install(daemon, variant("3000 - 2500 * x"))
    run = daemon.run(**request(params={"x": [0, 1]}))
    samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
    for low, doubted in (1.01, False), (0.99, True):
        run["best"]["ci_low"] = low
        body = {"source": f"interval from {low}", "run": run, "samples": samples}
        printed = Cli(tmp_path, daemon)("show", daemon.post("/imports", body).expect(201)["id"])
        assert ("no clear gain over the defaults" in printed.expect()) == doubted


TILED = """
/* kgauge {"name": "tiled", "variants": [{"problem": "vector_add", "name": "tiled",
  "params": {"tile": 1}, "defines": {"TILE": "tile"},
  "steps": [{"launch": "vector_add<TILE>", "grid": 1, "block": 1,
             "args": ["a", "b", "c", {"i64": "n"}]}]}]} */
static_assert(TILE != 50, "not this one");
template <int t> __global__ void vector_add(float *a, float *b, float *c, long n) { c[0] = t; }
"""


def test_a_gpu_s_point_gets_fewer_samples_the_slower_it_is(fake_driver):
    step = {"launch": "vector_add", "grid": 1, "block": 1, "args": ["a", "b", "c", {"i64": "n"}]}
    steps = [step | {"when": f"launches > {number}"} for number in range(12)]
    repeated = {"problem": "vector_add", "name": "repeated", "params": {"launches": 1}}
    daemon = fake_driver.start()
    daemon.upload(("add.ptx", ADD_PTX), {"name": "add", "variants": [repeated | {"steps": steps}]})
    space = {"n": 50000, "launches": [1, 2, 12]}
    run = daemon.run(kind="tune", kernel="vector_add/repeated", params=space)
    counts = {r["params"]["launches"]: r["timings"]["gpu"]["count"] for r in run["results"]}
    assert counts.pop(1) >= 10 and counts == {2: 3, 12: 1}
    assert run["best"]["params"]["launches"] == 1


@pytest.mark.parametrize(("env", "ahead"), [({}, 8), ({"FAKE_CUDA_INTEGRATED": "1"}, 1)])
def test_proposals_compile_while_a_discrete_gpu_measures(fake_driver, env, ahead):
    toolkit = Path(find_tool("nvcc") or "/absent/nvcc").resolve().parents[1]
    nvrtc = min(toolkit.glob("lib*/libnvrtc.so.*"), default=None)
    if not nvrtc:
        raise MissingToolError("needs NVRTC")
    daemon = fake_driver.start(env={"KGAUGE_NVRTC": str(nvrtc), **env})
    daemon.upload(("tiled.cu", TILED))
    daemon.run(kernel="vector_add/naive", params={"n": 100}, **QUICK)
    space = {"n": 100, "tile": [*range(1, 12), 50]}

    def products():
        return len(list(daemon.data.glob("builds/*")))

    before = products()
    with fake_driver.holding(0):
        id_ = daemon.submit(**request(kernel="vector_add/tiled", params=space))["id"]
        until(lambda: products() - before >= max(ahead - 1, 1))  # one may not compile
        assert daemon.get(f"/runs/{id_}?wait=0.5").json["progress"]["done"] == 0
        assert products() - before <= ahead
    run = daemon.wait(id_)
    assert (run["counts"], run["tuning"]["confirmed"]) == ({"ok": 11, "error": 1}, True)


def test_write_finds_a_value_on_the_next_line_of_a_comment(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    text = json.dumps(manifest(variant("3000 - 400 * x"))).replace('"x": 0', '"x":\n * 0')
    cli.write("twice.c", f"/* kgauge\n * {text}\n */\n#define EDITION 0\n{doubling.SOURCE}")
    cli("tune", "twice.c", "x=1,7", "--write", "--iterations", 5).expect()
    assert '"x":\n * 7' in (tmp_path / "twice.c").read_text()


@pytest.mark.parametrize("where", ["twice.json", "twice.c"])
def test_write_changes_only_the_winner_s_numbers(daemon, tmp_path, where):
    cli = Cli(tmp_path, daemon)
    text = json.dumps(
        manifest(variant(9000, name="untouched"), variant("3000 - 400 * x - 100 * y")), indent=1
    )
    source = "#define EDITION 0\n" + doubling.SOURCE
    saved = (
        {"twice.c": source, "twice.json": text}
        if where == "twice.json"
        else {"twice.c": f"/* kgauge {text}\n*/\n{source}"}
    )
    for name, contents in saved.items():
        (tmp_path / name).write_bytes(("\ufeff" + contents.replace("\n", "\r\n")).encode())
    before = (tmp_path / where).read_bytes()
    printed = cli("tune", "twice.c", "x=1..7:3", "--write", "--iterations", 5).expect()
    assert "best: twice/tuned x=7 y=0 idle=0" in printed
    assert "what mattered: x 100%" in printed
    head, _, tail = before.rpartition(b'"x": 0')
    assert (tmp_path / where).read_bytes() == head + b'"x": 7' + tail


def test_write_refuses_a_manifest_that_it_cannot_edit_before_it_searches(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    cli.write("twice.json", json.dumps(manifest(variant())).encode("utf-16"))
    source = cli.write("twice.c", "#define EDITION 0\n" + doubling.SOURCE)
    assert "twice.json is not UTF-8" in cli("tune", source, "x=1,2", "--write").refusal()
    assert daemon.get("/runs").json["runs"] == []


def test_write_needs_a_file(daemon, tmp_path):
    install(daemon)
    assert (
        "--write needs one file"
        in Cli(tmp_path, daemon)("tune", "twice", "x=1,2", "--write").refusal()
    )


def test_excluded_points_of_a_sweep_do_not_count_and_are_summed_up(daemon, tmp_path):
    install(daemon, variant(0, constraints=["x == y", "x < 3"]))
    cli = Cli(tmp_path, daemon)
    run = cli("run", "twice/tuned", "x=0..99:1", "y=0..99:1", "--iterations", 3, "--json").json()
    assert (tried(run), run["excluded"]) == ([(0, 0), (1, 1), (2, 2)], 9997)
    assert "9997 points were left out" in cli("show", run["id"]).expect()
    printed = cli("run", "twice/tuned", "x=0..9:1", "y=0..9:1", "--iterations", 3).expect()
    assert "97 points were skipped" in printed and printed.count("skipped") == 1
    assert "exclude every point" in cli("run", "twice/tuned", "x=5..104:1", "y=0..99:1").refusal()
    assert "262144 combinations" in cli("run", "twice/tuned", "x=0..999:1", "y=0..999:1").refusal()


def test_wrong_defaults_do_not_end_a_tune_whose_truth_is_a_data_set(daemon):
    for name, step in ("inputs", 1), ("truths", 2):
        elements = struct.pack("64i", *range(0, 64 * step, step))
        daemon.put(f"/datasets/{name}?type=i32", elements).expect(201)
    given = manifest(variant(30, act=f"(x == 0) * {ACT['wrong']}"), reference=False)
    inputs, outputs = given["problems"][0]["buffers"]
    inputs["fill"], outputs["expected"] = {"dataset": "inputs"}, "truths"
    daemon.upload(doubling.library(), given)
    run = daemon.run(**request(params={"x": [0, 1, 2]}))
    assert run["best"]["params"]["x"] in (1, 2)
