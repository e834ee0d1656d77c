"""Promoting, a baseline's log, and setting a baseline back."""

import contextlib

from support import doubling
from support.cli import Cli
from support.doubling import QUICK, until
from support.versions import SLOW, WRONG, gate, promote, try_gate, upload, variant

CHECKED = {"truth": variant("truth"), "plain": variant()}


def try_promotion(client, plugin, query="", **more):
    return client.post(f"/baselines/main/promote{query}", {"plugin": plugin, **QUICK, **more})


def pinned(client):
    return {pin["name"]: pin["id"] for pin in client.get("/baselines/main").expect(200)["plugins"]}


def log(client, query=""):
    entries = client.get(f"/baselines/main/log{query}").expect(200)["log"]
    return [(each["change"], each.get("previous"), each.get("plugin")) for each in entries]


def test_a_promotion_measures_adds_to_the_history_and_logs_its_commit(daemon):
    plugin = upload(daemon, **CHECKED)
    run = try_promotion(daemon, plugin[:8], tags={"commit": "c0ffee"}).expect(200)
    assert (run["kind"], run["counts"]) == ("benchmark", {"ok": 2})
    wanted = {"baseline": "main", "plugins": [plugin], "token": "admin", "promoted": True}
    assert run["promotion"] == wanted and pinned(daemon) == {"lib": plugin}
    assert daemon.get("/baselines/main").json["plugins"][0]["commit"] == "c0ffee"
    (entry,) = daemon.get("/baselines/main/log").expect(200)["log"]
    assert (entry["commit"], entry["token"], entry["run"]) == ("c0ffee", "admin", run["id"])
    (series,) = daemon.get("/history?kernel=lib/plain").json["series"]
    assert [point["commit"] for point in series["points"]] == ["c0ffee"]


def test_a_wrong_crashed_or_unchecked_plugin_is_not_promoted(daemon):
    good = doubling.install(daemon)["id"]
    try_promotion(daemon, good).expect(200)
    for act in "wrong", "crash":
        bad = doubling.install(daemon, doubling.variant("plain", act))["id"]
        run = try_promotion(daemon, bad).expect(409)
        assert run["message"] == "main is unchanged: 1 of 2 results failed"
        assert (run["state"], run["promotion"]["promoted"]) == ("failed", False)
    idle = upload(daemon, plain=variant(constraints=["n < 0"]))
    assert "nothing was checked" in try_promotion(daemon, idle).expect(409)["message"]
    on_gpu = upload(daemon, plain=variant(), other=variant(runs_on="gpu"))
    assert "lib/other cannot be checked here" in try_promotion(daemon, on_gpu).problem(422)
    assert pinned(daemon) == {"twice": good} and len(log(daemon)) == 1


def test_a_slow_variant_is_checked_before_it_is_promoted(daemon):
    slow = {"truth": variant("truth", slow_when=1), "plain": variant(slow_when=1)}
    run = try_promotion(daemon, upload(daemon, WRONG, **slow)).expect(409)
    assert run["counts"] == {"skipped": 1, "wrong_result": 1}


def test_a_promotion_is_checked_by_the_reference_that_the_baseline_holds(daemon):
    promote(daemon, doubling.install(daemon)["id"])
    broken = {"variants": [{**doubling.variant("reference", "wrong")}]}
    daemon.upload(doubling.library(), doubling.manifest() | broken)
    entry = {"name": "entry", "variants": [doubling.variant("entered", "wrong")]}
    run = try_promotion(daemon, daemon.upload(doubling.library(), entry)["id"]).expect(409)
    assert run["counts"] == {"wrong_result": 1}


def test_a_promotion_that_is_cut_off_changes_nothing_and_a_queued_one_resumes(daemon):
    hangs = doubling.install(daemon, doubling.variant("plain", "hang"))["id"]
    cut = try_promotion(daemon, hangs, "?wait=0").expect(202)["id"]
    plugin = upload(daemon)
    queued = try_promotion(daemon, plugin, "?wait=0").expect(202)["id"]
    until(lambda: daemon.get(f"/runs/{cut}").json["progress"]["done"])
    daemon.kill()
    assert daemon.start().get(f"/runs/{queued}?wait=60").json["promotion"]["promoted"]
    assert not daemon.get(f"/runs/{cut}").json["promotion"]["promoted"]
    assert pinned(daemon) == {"lib": plugin}


def test_a_key_gives_the_same_promotion_and_suits_no_other_baseline(daemon):
    body, key = {"plugin": upload(daemon), **QUICK}, {"Idempotency-Key": "once"}
    ids = [daemon.post("/baselines/main/promote", body, headers=key).json["id"] for _ in range(2)]
    assert ids[0] == ids[1]
    assert "new key" in daemon.post("/baselines/next/promote", body, headers=key).problem(422)


def test_a_renamed_plugin_takes_the_place_of_its_former_self(daemon):
    promote(daemon, [upload(daemon), other := upload(daemon, name="other")])
    renamed = upload(daemon, name="new", plain=variant(was="lib/plain"))
    try_promotion(daemon, renamed).expect(200)
    assert pinned(daemon) == {"new": renamed, "other": other}


def test_every_change_is_logged_and_can_be_undone(daemon):
    first, second, other = upload(daemon), upload(daemon, SLOW), upload(daemon, name="other")
    for plugins in first, first, [second, other]:
        promote(daemon, plugins)
    daemon.delete("/baselines/main").expect(204)
    assert log(daemon) == [
        (3, second, None),
        (3, other, None),
        (2, first, second),
        (2, None, other),
        (1, None, first),
    ]
    assert daemon.get("/baselines/main/log?limit=1").json["next"] == "3"
    assert log(daemon, "?limit=1&cursor=3") == log(daemon)[2:4]
    daemon.post("/baselines/main/revert", b"").expect(200)
    assert pinned(daemon) == {"lib": second, "other": other}
    daemon.post("/baselines/main/revert", {"change": 2}).expect(200)
    assert pinned(daemon) == {"lib": first}
    assert "no plugins before" in daemon.post("/baselines/main/revert", {"change": 1}).problem(409)
    assert "last change" in daemon.post("/baselines/main/revert", {"change": 9}).problem(422)
    daemon.delete(f"/plugins/{second}").expect(204)
    assert "has been deleted" in daemon.post("/baselines/main/revert", {}).problem(409)
    assert "main" in daemon.get("/baselines/mian/log").problem(404)


def test_the_command_exits_1_for_a_wrong_plugin_and_shows_the_log(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    good, slow, wrong = (upload(daemon, *flags, **CHECKED) for flags in ([], [SLOW], [WRONG]))
    assert "promoted to main" in cli("promote", "main", good, "--iterations", 3).expect()
    assert "main is unchanged" in cli("promote", "main", wrong, "--iterations", 3).expect(1)
    cli("promote", "main", slow, "--iterations", 3, "--tag", "commit=abc1234").expect()
    newest = cli("baseline", "log", "main").expect().splitlines()[1].split()
    assert newest[:6] == ["2", "lib", slow[:12], good[:12], "abc1234", "admin"]
    assert good[:12] in cli("baseline", "revert", "main").expect()
    assert "name the baseline" in cli("promote", "a.cu", "b.cu").refusal()


def test_a_former_name_that_is_used_again_stays(daemon):
    renamed = upload(daemon, name="new", plain=variant(was="lib/plain"))
    promote(daemon, [renamed, again := upload(daemon)])
    try_promotion(daemon, renamed).expect(200)
    assert pinned(daemon) == {"new": renamed, "lib": again}


def test_an_accepted_removal_takes_out_no_other_version(daemon):
    promote(daemon, upload(daemon))
    new = upload(daemon, name="new")
    failed = gate(daemon, new, allow_new=True, cover_all=True)
    daemon.post(f"/runs/{failed['id']}/accept", {"reason": "gone"}).expect(200)
    promote(daemon, later := upload(daemon, SLOW))
    try_promotion(daemon, new).expect(200)
    assert pinned(daemon) == {"new": new, "lib": later}


def test_a_deletion_that_was_accepted_waits_until_all_the_others_are_promoted(daemon, tmp_path):
    kept = [upload(daemon, name=name) for name in ("first", "second")]
    promote(daemon, [*kept, upload(daemon, name="gone")])
    failed = gate(daemon, kept, cover_all=True)
    daemon.post(f"/runs/{failed['id']}/accept", {"reason": "gone"}).expect(200)
    for plugin in kept:
        assert "removed" not in try_promotion(daemon, plugin).expect(200)["promotion"]
    assert "gone" in pinned(daemon)
    printed = Cli(tmp_path, daemon)("promote", "main", *kept, "--iterations", 3).expect()
    assert "the plugin gone has left" in printed and set(pinned(daemon)) == {"first", "second"}


def test_a_kernel_that_two_plugins_hold_is_gated_against_its_own(daemon):
    def version(name, spin_us):
        manifest = doubling.manifest(doubling.variant("plain", spin_us=spin_us)) | {"name": name}
        return daemon.upload(doubling.library(), manifest)["id"]

    held = {name: version(name, 1) for name in ("a", "b")}
    promote(daemon, list(held.values()))
    for name, plugin in held.items():
        (case,) = gate(daemon, f"twice/plain@{version(name, 2)}", budget_s=0.1)["cases"]
        assert case["baseline_plugin"] == plugin
    both = gate(daemon, [version(name, 2) for name in held], budget_s=0.1, cover_all=True)
    assert {case["baseline_plugin"] for case in both["cases"]} == set(held.values())
    assert not any(case.get("deviation") == "removed" for case in both["cases"])


def test_a_gate_of_everything_refuses_what_could_not_be_promoted(daemon):
    original, copy = upload(daemon), upload(daemon, copied=variant())
    promote(daemon, original)
    refusals = (
        try_gate(daemon, [original, copy], allow_new=True, cover_all=True),
        try_promotion(daemon, [original, copy]),
    )
    for refusal in refusals:
        detail = refusal.problem(422)
        assert "one version of lib" in detail and original[:12] in detail and copy[:12] in detail
    assert gate(daemon, [original, original], cover_all=True)["verdict"] == "pass"
    try_gate(daemon, [original, copy], allow_new=True).expect(200, 409)


@contextlib.contextmanager
def queue_held(daemon):
    """Nothing that is submitted meanwhile starts."""
    hangs = doubling.install(daemon, doubling.variant("plain", "hang"))["id"]
    body = {"kernel": f"twice/plain@{hangs}", "priority": 100}
    path = f"/runs/{daemon.post('/runs?wait=0', body).expect(202)['id']}"
    until(lambda: daemon.get(path).json["state"] == "running")
    yield
    daemon.post(f"{path}/cancel", b"").expect(200, 202)


def test_a_promotion_that_was_overtaken_does_not_undo_the_later_one(daemon):
    older, newer, other = upload(daemon), upload(daemon, SLOW), upload(daemon, name="other")
    with queue_held(daemon):
        late, apart, first = (
            try_promotion(daemon, plugin, "?wait=0", priority=priority).expect(202)["id"]
            for plugin, priority in ((older, 0), (other, 0), (newer, 1))
        )
    assert f"run {first}, which was" in daemon.get(f"/runs/{late}?wait=60").json["message"]
    assert daemon.get(f"/runs/{apart}?wait=60").json["promotion"]["promoted"]
    assert pinned(daemon) == {"lib": newer, "other": other}


def test_a_reference_that_arrives_meanwhile_is_not_pinned_unchecked(daemon):
    with queue_held(daemon):
        doubling.install(daemon)
        entry = {"name": "entry", "variants": [doubling.variant("entered")]}
        plugin = daemon.upload(doubling.library(), entry)["id"]
        queued = try_promotion(daemon, plugin, "?wait=0").expect(202)["id"]
        broken = {"variants": [doubling.variant("reference", "wrong")]}
        daemon.upload(doubling.library(), doubling.manifest() | broken)
    assert "has been replaced" in daemon.get(f"/runs/{queued}?wait=60").json["message"]
    daemon.get("/baselines/main").problem(404)


def test_a_version_that_is_restored_has_its_commit_again(daemon):
    for flags, commit in ([], "c0ffee"), ([SLOW], "decade"):
        try_promotion(daemon, upload(daemon, *flags), tags={"commit": commit}).expect(200)
    for commit in "c0ffee", "decade":
        (pin,) = daemon.post("/baselines/main/revert", {}).expect(200)["plugins"]
        assert pin["commit"] == commit
