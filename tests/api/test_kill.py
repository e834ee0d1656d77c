"""kill -9 at random moments, under load. KGAUGE_TEST_SEED repeats a run's choices."""

import contextlib
import hashlib
import http.client
import os
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import Client
from support.doubling import QUICK, install, library, manifest, until
from support.stored import check_filters, execute, run_ids

KILLS = 200


class Load:
    """Clients that note only what the daemon has acknowledged."""

    def __init__(self):
        self.runs, self.cancelled, self.uploads, self.tokens = {}, set(), {}, {}
        self.ended = {}
        self.answered = threading.Event()

    def submit(self, client):
        tag = os.urandom(4).hex()
        params = {"n": [1, 2, 3], "spin_us": 300}
        run = client.submit(kernel="twice/plain", params=params, tags={"is": tag}, **QUICK)
        assert run["id"] not in self.runs
        self.runs[run["id"]] = tag
        self.answered.set()
        if random.random() < 0.2 and client.post(f"/runs/{run['id']}/cancel").status == 200:
            self.cancelled.add(run["id"])
        client.get(f"/runs/{run['id']}?wait=0.04")

    def administer(self, client):
        contents = library().read_bytes() + os.urandom(8)
        plugin = client.upload(("twice.so", contents), manifest())
        self.uploads[plugin["id"]] = hashlib.sha256(contents).digest()
        name = os.urandom(4).hex()
        made = client.post("/tokens", {"name": name, "scope": "read"})
        self.tokens[name] = made.expect(201, 409).get("token")
        time.sleep(0.02)

    def wait_for_another(self, state, client):
        """On a slow machine, the kills would otherwise cut every run short."""

        def news():
            newest = client.get(f"/runs?state={state}&limit=1").json["runs"]
            return [run["id"] for run in newest if run["id"] not in self.ended]

        (id_,) = until(news)
        self.ended[id_] = client.get(f"/runs/{id_}").expect(200)

    def repeat(self, action, client):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                action(client)


def survivors(mark):
    """The processes that have inherited a variable."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] if mark.encode() in path.read_bytes() else []
    return found


def check_copy(data, scratch):
    """On a copy, so that it is the daemon that has to recover the log."""
    scratch.mkdir()
    for path in data.glob("kgauge.db*"):
        shutil.copy(path, scratch)
    assert execute(scratch, "PRAGMA integrity_check") == [("ok",)]
    assert execute(scratch, "PRAGMA foreign_key_check") == []
    shutil.rmtree(scratch)


def test_nothing_acknowledged_is_lost_in_200_kills(start_daemon, tmp_path):
    seed = int(os.environ.get("KGAUGE_TEST_SEED") or random.getrandbits(32))
    print("KGAUGE_TEST_SEED", seed)
    moments, load, mark = random.Random(seed), Load(), os.urandom(8).hex()
    daemon = start_daemon(env={"KILL_TEST": mark})
    install(daemon)
    with ThreadPoolExecutor(3) as pool:
        for kill in range(KILLS):
            client = Client(daemon.host, daemon.port, daemon.token)
            load.answered.clear()
            actions = [load.submit, load.submit, load.administer]
            clients = [pool.submit(load.repeat, action, client) for action in actions]
            try:
                assert kill % 2 or load.answered.wait(60)  # so that a slow machine is loaded too
                if kill % 25 == 0:
                    load.wait_for_another("cancelled" if kill % 2 else "done", client)
                time.sleep(moments.uniform(0, 0.04))
            finally:
                daemon.kill()
            for each in clients:
                each.result()
            if kill % 20 == 0:
                check_copy(daemon.data, tmp_path / "copy")
            daemon.start()

    ids = run_ids(daemon)
    assert set(load.runs) <= set(ids)
    runs = {id_: daemon.wait(id_) for id_ in ids}
    for id_, run in runs.items():
        assert run["tags"]["is"] == load.runs.get(id_, run["tags"]["is"])
        assert [result["status"] for result in run["results"]] == ["ok"] * run["progress"]["done"]
        assert run["state"] != "done" or len(run["results"]) == 3
        assert run["state"] != "failed" or run["message"].startswith("interrupted")
        assert run["state"] != "failed" or "started_at" in run
        assert id_ not in load.cancelled or run["state"] in ("cancelled", "done")
    assert {id_: runs[id_] for id_ in load.ended} == load.ended
    assert {run["state"] for run in runs.values()} == {"done", "failed", "cancelled"}
    check_filters(daemon, daemon.data)
    for id_, digest in load.uploads.items():
        daemon.get(f"/plugins/{id_}").expect(200)
        stored = (daemon.data / "plugins" / f"{id_}.so").read_bytes()
        assert hashlib.sha256(stored).digest() == digest
    listed = {token["name"] for token in daemon.get("/tokens").json["tokens"]}
    assert {name for name, secret in load.tokens.items() if secret} <= listed
    assert not list(daemon.data.rglob("*.draft~*"))
    daemon.kill()
    check_copy(daemon.data, tmp_path / "copy")
    until(lambda: not survivors(mark), limit_s=20)
    print(len(load.runs), "runs,", sum(r["state"] == "failed" for r in runs.values()), "cut short")
