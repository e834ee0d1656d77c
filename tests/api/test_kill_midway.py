"""kill -9 during a build, a recording's upload and a promotion."""

import random
import socket
import time
from pathlib import Path

from support import doubling
from support.doubling import PATIENT, QUICK, builders, processes, until
from support.team import kernel


def test_a_build_that_is_cut_off_leaves_no_process_and_is_done_again(daemon):
    slow = "".join(f"int f{i}(int x) {{ return x / {i + 3} % {i + 7}; }}\n" for i in range(1500))
    daemon.upload(("one.c", kernel("one") + slow))
    cut = daemon.submit(kernel="one", **PATIENT)["id"]
    (compiler, *_) = until(
        lambda: [pid for each in builders(daemon) for pid in processes(parent=each)]
    )
    daemon.kill()
    until(lambda: not Path(f"/proc/{compiler}/exe").exists())
    assert daemon.start().wait(cut)["message"].startswith("interrupted")
    assert daemon.run(kernel="one", **PATIENT)["counts"] == {"ok": 2}


def test_an_upload_that_is_cut_off_leaves_no_file_and_can_be_sent_again(daemon):
    elements = random.randbytes(1 << 20)
    head = "PUT /datasets/taken?type=u8 HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {daemon.token}\r\nContent-Length: {len(elements)}\r\n\r\n"
    folder = daemon.data / "datasets"
    with socket.create_connection((daemon.host, daemon.port)) as connection:
        connection.sendall(head.encode() + elements[:-1])
        until(lambda: any(path.stat().st_size for path in folder.iterdir()))
        daemon.kill()
    assert daemon.start().get("/datasets").json["datasets"] == list(folder.iterdir()) == []
    stored = daemon.put("/datasets/taken?type=u8", elements).expect(201)
    assert daemon.get(f"/datasets/{stored['id']}/file").body == elements


def test_a_baseline_and_its_log_agree_with_the_promotions_after_any_kill(daemon):
    plugins = [doubling.install(daemon, edition=edition)["id"] for edition in (0, 1)]
    began = time.monotonic()
    daemon.post("/baselines/main/promote", {"plugin": plugins[1], **QUICK}).expect(200)
    usual_s = time.monotonic() - began
    for _ in range(20):
        (pin,) = daemon.get("/baselines/main").json["plugins"]
        body = {"plugin": plugins[pin["id"] == plugins[0]], **QUICK}
        run = daemon.post("/baselines/main/promote?wait=0", body).expect(202)
        daemon.get(f"/runs/{run['id']}?wait={random.uniform(0, 1.5 * usual_s):.4f}")
        daemon.kill()
        run = daemon.start().wait(run["id"])
        newest = daemon.get("/baselines/main/log").json["log"][0]
        (pin,) = daemon.get("/baselines/main").json["plugins"]
        assert newest["plugin"] == pin["id"]
        assert (
            run["promotion"]["promoted"] == (run["state"] == "done") == (newest["run"] == run["id"])
        )
        assert run["promotion"]["promoted"] == (pin["id"] == body["plugin"])
