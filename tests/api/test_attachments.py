"""The files that are kept with a run. See also test_reports.py and unit/test_store.c."""

import pytest

from support.doubling import QUICK
from support.stored import attach, kgauge, try_import


def test_an_attachment_is_listed_sent_and_deleted_with_its_run(daemon):
    id_, other = (try_import(daemon).json["id"] for _ in range(2))
    file = attach(daemon.data, id_, "build.log", b"<b>built</b>")
    assert daemon.get(f"/runs/{id_}").json["attachments"] == [{"name": "build.log", "bytes": 12}]
    sent = daemon.get(f"/runs/{id_}/attachments/build.log")
    assert (sent.status, sent.body) == (200, b"<b>built</b>")
    assert sent.headers["Content-Disposition"] == 'attachment; filename="build.log"'
    assert 'did you mean "build.log"' in daemon.get(f"/runs/{id_}/attachments/bild.log").problem(
        404
    )
    assert "no attachment" in daemon.get(f"/runs/{other}/attachments/build.log").problem(404)
    for name in ("", "..", "..%2Fadmin.token", "build.log/more"):
        daemon.get(f"/runs/{id_}/attachments/{name}").problem(404)
    daemon.delete(f"/runs/{id_}").expect(204)
    assert not file.exists()


@pytest.mark.parametrize("contents", [b"", b"built"])
def test_an_attachment_is_backed_up(daemon, start_daemon, tmp_path, contents):
    id_ = try_import(daemon).json["id"]
    file = attach(daemon.data, id_, "build.log", contents)
    assert kgauge("backup", "--data", daemon.data, tmp_path / "whole").returncode == 0
    restored = start_daemon(data=tmp_path / "whole").get(f"/runs/{id_}/attachments/build.log")
    assert (restored.status, restored.body) == (200, contents)
    file.unlink()
    lacking = kgauge("backup", "--data", daemon.data, tmp_path / "lacking")
    assert f"attachments/{id_}-build.log is missing" in lacking.stderr


def test_a_whole_run_is_imported_without_a_claim_to_any_file(daemon):
    id_ = daemon.run(kernel="vector_add/reference", params={"n": 8}, **QUICK)["id"]
    attach(daemon.data, id_, "build.log", b"built")
    run = daemon.get(f"/runs/{id_}").json | {"report": {"name": "../admin.token"}}
    samples = daemon.get(f"/runs/{id_}/samples").json["results"]
    moved = daemon.post("/imports", {"source": "here", "run": run, "samples": samples}).expect(201)
    assert not moved.keys() & {"attachments", "report"}
