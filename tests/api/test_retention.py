"""--keep-days and --keep-size. Runs are aged by editing a stopped daemon's database."""

import os
import time

import pytest

from support import ROOT
from support.doubling import QUICK, hold, install, until
from support.fake_driver import ADD
from support.stored import attach, check_filters, execute, refusal, run_ids, try_import

DAY_MS = 86_400_000


def date_runs(daemon, days_ago, *ids):
    daemon.stop()
    then_ms = int(time.time() * 1000 - days_ago * DAY_MS)
    then = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(then_ms // 1000))
    for id_ in ids:
        sql = "UPDATE runs SET created_ms = ?, run = json_replace(run, '$.finished_at', ?)"
        execute(daemon.data, sql + " WHERE id = ?", then_ms, then, id_)


def apply(daemon, *flags):
    daemon.flags += flags
    daemon.restart()
    until(lambda: "retention deleted" in daemon.log)


def test_old_runs_and_plugins_go_but_baselines_and_queued_work_stay(daemon):
    def version(edition):
        return install(daemon, edition=edition)["id"]

    def measure():
        return daemon.run(kernel="twice/plain", **QUICK)["id"]

    pinned, pinned_earlier, pinned_latest = version(0), measure(), measure()
    daemon.put("/baselines/main", {"plugin": pinned}).expect(200)
    forgotten, old = version(1), measure()
    recently_used, recent = version(2), measure()
    awaited, held = version(3), hold(daemon)
    queued = [hold_up(daemon), daemon.submit(kernel="twice/plain", **QUICK)["id"]]
    never_run, current = version(4), version(5)
    date_runs(daemon, 40, pinned_earlier, pinned_latest, old)
    date_runs(daemon, 29, recent, held, *queued)
    execute(daemon.data, "UPDATE plugins SET added_ms = added_ms - ?", 50 * DAY_MS)

    apply(daemon, "--keep-days", "30")
    assert run_ids(daemon) == [pinned_latest, recent, held, *queued]
    for id_ in (pinned, recently_used, awaited, current, forgotten, never_run):
        kept = id_ not in (forgotten, never_run)
        daemon.get(f"/plugins/{id_}").expect(200 if kept else 404)
        assert (daemon.data / "plugins" / f"{id_}.so").exists() == kept
    daemon.post(f"/runs/{queued[0]}/cancel").expect(200)
    assert daemon.wait(queued[1])["state"] == "done"
    check_filters(daemon, daemon.data)
    for kernel in ("twice/plain@main", "twice/plain", "vector_add/reference"):
        assert daemon.result(kernel=kernel, params={"n": 8}, **QUICK)["status"] == "ok"


def hold_up(daemon):
    """Queues a run that hangs, so that those behind it stay queued after a restart."""
    return daemon.submit(kernel="twice/plain", params={"act": 3}, **QUICK)["id"]


def test_nothing_is_deleted_unless_asked(daemon):
    id_ = try_import(daemon).json["id"]
    date_runs(daemon, 9000, id_)
    assert run_ids(daemon.start().restart()) == [id_]


def test_wrong_clock_neither_loses_a_new_run_nor_blocks_retention(daemon):
    future, old, young, unset_clock = (try_import(daemon).json["id"] for _ in range(4))
    date_runs(daemon, -400, future)
    date_runs(daemon, 40, old)
    date_runs(daemon, time.time() / 86400 - 1, unset_clock)
    apply(daemon, "--keep-days", "30")
    assert run_ids(daemon) == [future, young, unset_clock]


def folder_bytes(daemon):
    daemon.stop()
    return sum(path.stat().st_size for path in daemon.data.rglob("*") if path.is_file())


def test_oldest_runs_go_until_the_folder_fits(daemon):
    empty = folder_bytes(daemon)
    daemon.start()
    ids = [try_import(daemon, 200_000).json["id"] for _ in range(6)]
    each = (folder_bytes(daemon) - empty) / 6
    date_runs(daemon, 1, *ids)
    apply(daemon, "--keep-size", f"{(empty + 2.5 * each) / 1e6:.3f} MB")
    assert run_ids(daemon) == ids[-2:]
    assert folder_bytes(daemon) < empty + 2.5 * each + (1 << 20)


def add_report(daemon, _):
    run = daemon.run(**ADD, kind="profile", tool="ncu")
    return run["id"], daemon.data / "reports" / run["report"]["name"]


def add_attachment(daemon, _):
    id_ = try_import(daemon).json["id"]
    return id_, attach(daemon.data, id_, "build.log", b"")


def add_version(daemon, edition):
    id_ = install(daemon, edition=edition)["id"]
    return daemon.run(kernel="twice/plain", **QUICK)["id"], daemon.data / "plugins" / f"{id_}.so"


@pytest.mark.parametrize("add", [add_report, add_attachment, add_version])
def test_files_that_go_with_a_run_count_before_the_next_run_goes(fake_driver, add):
    daemon = fake_driver.start(env={"KGAUGE_NCU": str(ROOT / "tests" / "fakes" / "ncu")})
    ids, files = zip(*(add(daemon, edition) for edition in range(4)), strict=True)
    date_runs(daemon, 1, *ids)
    execute(daemon.data, "UPDATE plugins SET added_ms = added_ms - ?", DAY_MS)
    for file in files:
        file.chmod(0o644)
        os.truncate(file, 10**9)
    apply(daemon, "--keep-size", "3.5GB")
    assert run_ids(daemon) == list(ids[1:])
    assert [file.exists() for file in files] == [False, True, True, True]


def test_size_limit_spares_the_last_hour_and_says_so(daemon):
    old, new = (try_import(daemon, 300_000).json["id"] for _ in range(2))
    date_runs(daemon, 1, old)
    apply(daemon, "--keep-size", "1MB")
    assert run_ids(daemon) == [new]
    assert "stays over --keep-size" in daemon.log


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        *(("--keep-days", value) for value in ("0", "-3", "30d", "1,5", "nan", "1e3")),
        *(("--keep-size", value) for value in ("20", "0GB", "1,5GB", "GB", "20 gallons", "5KB")),
    ],
)
def test_doubtful_limit_is_refused_before_anything_is_touched(tmp_path, flag, value):
    assert f"{flag}: expected" in refusal("--data", tmp_path / "data", flag, value)
    assert not list(tmp_path.iterdir())
