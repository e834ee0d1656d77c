"""Making, keeping and serving Nsight Compute's reports, with a stand-in for ncu."""

import json
import re

import pytest

from support import ROOT
from support.doubling import until
from support.fake_driver import ADD
from support.memory import memory_mib
from support.stored import execute

NCU = ADD | {"kind": "profile", "tool": "ncu"}


@pytest.fixture
def start(fake_driver):
    ncu = str(ROOT / "tests" / "fakes" / "ncu")
    return lambda **env: fake_driver.start(env={"KGAUGE_NCU": ncu} | env)


def test_a_report_lasts_as_long_as_its_run(start):
    daemon = start()
    run = daemon.run(**NCU, tag="tiled")
    name = run["report"]["name"]
    assert run["state"] == "done"
    assert re.fullmatch(r"tiled_\d{8}_\d{6}\.ncu-rep", name)
    daemon.restart()
    report = daemon.get(f"/runs/{run['id']}/report")
    assert {"--clock-control=none", "--section=LaunchStats"} <= set(report.expect(200).split())
    assert report.headers["Content-Disposition"] == f'attachment; filename="{name}"'
    assert daemon.get(f"/reports/{name}").body == report.body
    daemon.delete(f"/runs/{run['id']}").expect(200, 204)
    daemon.get(f"/reports/{name}").problem(404)
    assert not list((daemon.data / "reports").iterdir())


def test_a_report_is_an_attachment_and_is_stored_as_it_always_was(start):
    daemon = start()
    run = daemon.run(**NCU)
    assert run["attachments"] == [run["report"]]
    attached = daemon.get(f"/runs/{run['id']}/attachments/{run['report']['name']}")
    assert attached.body == daemon.get(f"/runs/{run['id']}/report").body
    assert len(attached.body) == run["report"]["bytes"] > 0
    ((stored,),) = execute(daemon.data, "SELECT run FROM runs")
    assert "attachments" not in json.loads(stored)


def test_a_large_report_does_not_pass_through_the_daemon_s_memory(start):
    size = 64 << 20
    daemon = start(FAKE_NCU_BYTES=str(size))
    daemon.run(**ADD)
    before = memory_mib(daemon)
    run = daemon.run(**NCU)
    body = daemon.get(f"/runs/{run['id']}/report").body
    assert (len(body), run["report"]["bytes"]) == (size, size)
    assert body.startswith(b"\n--clock-control=none\n")
    assert memory_mib(daemon) - before < 16


def test_a_report_over_the_limit_is_refused(start):
    run = start(FAKE_NCU_BYTES=str((1 << 30) + 1)).run(**NCU)
    assert (run["state"], run["results"][0]["status"]) == ("failed", "ok")
    assert "over the limit of 1073741824 bytes" in run["message"]
    assert not run.keys() & {"report", "attachments"}


def test_reports_are_found_by_tag_and_never_share_a_name(start):
    daemon = start()
    requests = [{"tag": "a"}, {"tag": "a", "set": "full"}, {"tag": "a_b"}]
    first, second, other = (daemon.run(**NCU | each)["report"]["name"] for each in requests)
    listed = daemon.get("/reports?tag=a").expect(200)["reports"]
    assert [each["name"] for each in listed] == [second, first]
    assert first != second
    assert "--set=full" in daemon.get("/reports/latest?tag=a").expect(200).split()
    assert other in daemon.get("/reports/latest").headers["Content-Disposition"]


def test_a_tag_becomes_a_plain_file_name(start):
    daemon = start()
    for tag, kept in ('../my "fast"\r\nkernel', "my_fast_kernel"), ("行列", "profile"):
        name = daemon.run(**NCU, tag=tag)["report"]["name"]
        assert re.fullmatch(kept + r"_\d{8}_\d{6}\.ncu-rep", name)
        assert (daemon.data / "reports" / name).is_file()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("forbidden", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("nothing", "no kernel to profile"),
        ("link", "not a plain file"),
        ("hard_link", "not a plain file"),
        ("pipe", "not a plain file"),
    ],
)
def test_a_failure_of_ncu_keeps_the_timings(start, fault, cause):
    daemon = start(FAKE_NCU=fault)
    run = daemon.run(**NCU)
    assert (run["state"], run["results"][0]["status"]) == ("failed", "ok")
    assert cause in run["message"]
    assert cause in daemon.get(f"/runs/{run['id']}/report").problem(404)
    assert not list((daemon.data / "reports").iterdir())


def test_a_run_can_be_cancelled_while_ncu_works(start):
    daemon = start(FAKE_NCU="hang")
    run = daemon.submit(**NCU)["id"]
    until(lambda: daemon.get(f"/runs/{run}").json["results"])
    daemon.get(f"/runs/{run}/report").problem(409)
    daemon.post(f"/runs/{run}/cancel").expect(200, 202)
    assert daemon.wait(run, limit_s=50)["state"] == "cancelled"
    assert daemon.result(**ADD)["status"] == "ok"


def test_without_ncu_the_run_is_refused(start):
    daemon = start(KGAUGE_NCU="/nowhere/ncu")
    assert "install Nsight Compute" in daemon.post("/runs", NCU).problem(422)
    assert not daemon.get("/devices").expect(200)["devices"][1]["features"]["ncu"]["available"]
