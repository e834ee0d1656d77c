"""Runs that go ahead of others, and sweeps that pause for them."""

from support.doubling import ACT, QUICK, hold, install, until

SIZES = list(range(1, 13))


def start_sweep(daemon, **more):
    """Each point takes over a tenth of a second. It returns when the first is done."""
    params = {"n": SIZES, "spin_us": 15000}
    sweep = daemon.submit(kernel="twice/plain", params=params, **QUICK, **more)["id"]
    until(lambda: progress(daemon, sweep)["done"])
    return sweep


def progress(daemon, run):
    return daemon.get(f"/runs/{run}").expect(200)["progress"]


def pause_sweep(daemon):
    install(daemon)
    sweep = start_sweep(daemon)
    urgent = daemon.submit(kernel="twice/plain", params={"act": ACT["hang"]}, priority=1, **QUICK)
    until(lambda: "paused" in progress(daemon, sweep).get("stage", ""))
    return sweep, urgent["id"]


def test_a_gate_goes_ahead_of_a_sweep_which_then_resumes(daemon):
    plugin = install(daemon)["id"]
    sweep = start_sweep(daemon)
    started = daemon.get(f"/runs/{sweep}").json["started_at"]
    request = {"baseline": f"twice/plain@{plugin}", "candidate": "twice/plain", "threshold": 0.9}
    gate = daemon.post("/gates", request | {"priority": 5, "budget_s": 0.1}).expect(200, 409)
    run = daemon.wait(sweep)
    assert gate["cases"][0]["pairs"] > 0
    assert gate["finished_at"] < run["finished_at"]
    assert (run["state"], run["started_at"]) == ("done", started)
    assert [result["params"]["n"] for result in run["results"]] == SIZES
    assert run["counts"] == {"ok": len(SIZES)}


def test_runs_start_by_priority_and_then_by_age_across_a_restart(daemon):
    install(daemon)
    hold(daemon)
    priorities = [0, -1, 2, 0, 2]
    ids = [daemon.submit(kernel="twice/plain", priority=each, **QUICK)["id"] for each in priorities]
    positions = [daemon.get(f"/runs/{id_}").json["queue_position"] for id_ in ids]
    assert positions == [3, 5, 1, 4, 2]
    daemon.restart()
    runs = sorted(map(daemon.wait, ids), key=lambda run: run["finished_at"])
    assert [ids.index(run["id"]) for run in runs] == [2, 4, 0, 3, 1]


def test_a_sweep_does_not_pause_for_its_equal(daemon):
    install(daemon)
    sweep = start_sweep(daemon, priority=3)
    other = daemon.run(kernel="twice/plain", priority=3, **QUICK)
    assert daemon.wait(sweep)["finished_at"] <= other["started_at"]


def test_a_paused_sweep_can_be_cancelled_and_keeps_its_results(daemon):
    sweep, urgent = pause_sweep(daemon)
    done = progress(daemon, sweep)["done"]
    run = daemon.post(f"/runs/{sweep}/cancel").expect(200)
    assert (run["state"], len(run["results"])) == ("cancelled", done)
    assert daemon.post(f"/runs/{urgent}/cancel").expect(200)["state"] == "cancelled"
    assert daemon.run(kernel="twice/plain", **QUICK)["state"] == "done"


def test_a_sweep_that_is_paused_at_a_stop_is_interrupted(daemon):
    sweep, _ = pause_sweep(daemon)
    done = progress(daemon, sweep)["done"]
    run = daemon.restart().wait(sweep)
    assert run["message"].startswith("interrupted")
    assert len(run["results"]) == done


def test_a_priority_out_of_range_is_refused(shared_daemon):
    request = {"kernel": "vector_add", "priority": 101}
    assert "priority" in shared_daemon.post("/runs", request).problem(422)
