"""The limits of docs/limits.md, and clients that are slow, many or greedy."""

import contextlib
import http.client
import json
import os
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import datasets
from support.client import multipart
from support.doubling import QUICK, hold, install, library, manifest, problem, until, variant
from support.memory import memory_mib
from support.stored import execute, try_import

MIB = 1 << 20
ADD = {"kernel": "vector_add/reference"}


def post(path, body):
    return lambda daemon: daemon.post(path, body)


def upload(**changes):
    return lambda daemon: daemon.try_upload(library(), manifest(**changes))


def many_samples(count):
    result = {"kernel": "a/b", "samples": {"gpu": [1] * count}}
    body = {"source": "s", "device": {"name": "d"}, "results": [result]}
    return json.dumps(body, separators=(",", ":"))


def post_form(daemon, parts):
    body, headers = multipart(parts)
    return daemon.post("/plugins", body, headers=headers)


MANY_BUFFERS = [{"name": f"b{i}", "type": "u8", "count": 1, "role": "in"} for i in range(65)]
LONG_CALL = {"call": "twice", "args": ["x"] * 129}
REFUSALS = {
    "JSON depth": (post("/runs", "[" * 500_000), 400, "limit of 32 levels"),
    "JSON items": (post("/imports", "[" + "0," * 4_000_001 + "0]"), 400, "limit of 4000000"),
    "sweep": (post("/runs", {**ADD, "params": {"n": list(range(1, 4098))}}), 422, "4096"),
    "sweep's product": (
        post("/runs", {"kernel": "matmul", "params": {n: list(range(1, 4001)) for n in "mnk"}}),
        422,
        "limit of 4096 points",
    ),
    "samples": (post("/runs", {**ADD, "iterations": 1_000_001}), 422, "1000000"),
    "imported samples": (post("/imports", many_samples(1_000_001)), 422, "1000000"),
    "kernels": (post("/runs", {"kernel": ["vector_add"] * 1025}), 422, "1024"),
    "tags": (post("/runs", {**ADD, "tags": {str(i): "" for i in range(65)}}), 422, "64"),
    "tag": (post("/runs", {**ADD, "tags": {"a": "x" * 1025}}), 422, "1024"),
    "query": (post("/runs?" + "tag=a&" * 65, ADD), 400, "limit of 64 parameters"),
    "expression depth": (upload(problems=[problem(bytes="(" * 65 + "n" + ")" * 65)]), 422, "64"),
    "signs": (upload(problems=[problem(bytes="-" * 1000 + "n")]), 422, "64"),
    "expression length": (upload(problems=[problem(bytes="n+" * 600 + "n")]), 422, "1024"),
    "buffers": (upload(problems=[problem(buffers=MANY_BUFFERS)]), 422, "64"),
    "arguments": (upload(variants=[variant("reference", steps=[LONG_CALL])]), 422, "128"),
    "parts": (lambda daemon: post_form(daemon, [("a", None, b"1")] * 66), 400, "64 parts"),
    "wait": (post("/runs?wait=86401", ADD), 400, "86400"),
    "page": (lambda daemon: daemon.get("/runs?limit=1001"), 400, "1000"),
    "manifest": (upload(description="x" * MIB), 413, "limit of"),
}


def test_each_limit_is_named_and_costs_little_memory(daemon):
    for name, (send, status, words) in REFUSALS.items():
        response = send(daemon)
        assert response.status == status, (name, response.text)
        assert words in response.problem(status), name
    assert memory_mib(daemon) < 160
    assert daemon.get("/runs").json["runs"] == []


@pytest.mark.parametrize(("n", "words"), [(1 << 39, "limit of 2^40 bytes"), (1 << 37, "memory")])
def test_buffer_too_large_is_refused_before_it_is_touched(shared_daemon, n, words):
    install(shared_daemon)
    result = shared_daemon.result(kernel="twice/plain", params={"n": n}, **QUICK)
    assert result["status"] in ("error", "skipped")
    assert words in result["message"]


def test_full_queue_refuses_until_it_has_room(daemon):
    install(daemon)
    hold(daemon)
    id_ = daemon.submit(kernel="twice/plain", params={"act": 3}, **QUICK)["id"]
    daemon.stop()
    execute(
        daemon.data,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9999) "
        "INSERT INTO runs (kind, state, created_ms, run) "
        "SELECT kind, state, created_ms, run FROM runs, n WHERE id = ?",
        id_,
    )
    refused = daemon.start().post("/runs", {"kernel": "twice/plain"})
    assert "limit of 10000 queued runs" in refused.problem(503)
    assert refused.headers["Retry-After"]
    daemon.post(f"/runs/{id_ + 1}/cancel").expect(200)
    assert daemon.submit(kernel="twice/plain")["queue_position"] >= 9999


def test_token_past_the_limit_is_refused_until_one_is_revoked(daemon):
    daemon.stop()
    execute(
        daemon.data,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) "
        "INSERT INTO tokens SELECT 't' || i, printf('%064d', i), 'read', 1, 0, 0 FROM n",
    )
    another = {"name": "another", "scope": "read"}
    assert "limit of 1000 tokens" in daemon.start().post("/tokens", another).problem(409)
    daemon.delete("/tokens/t1").expect(204)
    daemon.post("/tokens", another).expect(201)


def test_samples_too_many_for_one_reply_come_a_result_at_a_time(daemon):
    id_ = try_import(daemon, 1_000_000).json["id"]
    daemon.stop()
    for _ in range(6):
        copy = "run_id, kernel, params, clock, cache, status, result"
        execute(daemon.data, f"INSERT INTO results ({copy}) SELECT {copy} FROM results LIMIT 1")
    sql = "INSERT OR IGNORE INTO samples SELECT id, (SELECT packed FROM samples) FROM results"
    execute(daemon.data, sql)
    daemon.start().inspect = lambda *_: None  # a schema takes seconds over a million numbers
    assert "limit of 64 MiB" in daemon.get(f"/runs/{id_}/samples").problem(422)
    (last,) = daemon.get(f"/runs/{id_}/samples?result=6").expect(200)["results"]
    assert len(last["gpu"]) == 1_000_000


@pytest.fixture
def connect(daemon):
    """Opens a connection and sends the start of a request. All are closed after the test."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 2048:
        pytest.skip("needs 2,048 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with contextlib.ExitStack() as stack:

        def open_one(start, source="127.0.0.1"):
            client = stack.enter_context(socket.socket())
            client.settimeout(20)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.bind((source, 0))
            client.connect((daemon.host, daemon.port))
            with contextlib.suppress(ConnectionError):
                client.sendall(start if isinstance(start, bytes) else start.encode())
            return client

        yield open_one


def head(method, path, length=0, more=None):
    headers = {"Host": "localhost", "Content-Length": length, **(more or {})}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n"


def test_plugin_a_byte_too_large_is_held_only_once(daemon, connect):
    form, headers = multipart([("file", "large.so", b"!")])
    opening, _, closing = form.partition(b"!")
    headers["Authorization"] = f"Bearer {daemon.token}"
    client = connect(head("POST", "/plugins", len(form) + 256 * MIB, headers).encode() + opening)
    for _ in range(256):
        client.sendall(bytes(MIB))
    client.sendall(b"!" + closing)
    reply = http.client.HTTPResponse(client)
    reply.begin()
    assert reply.status == 413
    assert b"the file is over the limit of 268435456 bytes" in reply.read()
    assert memory_mib(daemon) < 320


def test_long_head_is_refused(connect):
    long = "x" * (32 << 10)
    assert b" 414 " in connect(head("GET", f"/runs?search={long}")).recv(16)
    assert b" 431 " in connect(head("GET", "/runs", 0, {"Cookie": long})).recv(16)
    assert b" 200 " in connect(head("GET", "/runs", 0, {"Cookie": long[:16000]})).recv(16)


def test_more_slow_clients_than_connections_starve_nobody(daemon, connect):
    install(daemon)
    held = hold(daemon)
    waiter = connect(head("GET", f"/runs/{held}?wait=600"))
    neighbour = connect("GET /healthz HTTP/1.0\r\n", source="127.0.0.2")
    daemon.get(f"/runs/{held}?wait=0.2")
    starts = ["", "GET /runs HTTP/1.1\r\nHost: loc", head("POST", "/runs", 1000) + "{"]
    for i in range(1300):
        connect(starts[i % 3])
        if i % 100 == 99:
            daemon.get("/devices", timeout_s=20).expect(200)
    daemon.post(f"/runs/{held}/cancel").expect(200)
    assert daemon.run(kernel="twice/plain", **QUICK)["state"] == "done"
    neighbour.sendall(b"\r\n")
    assert b" 200 " in neighbour.recv(16)
    assert b" 200 " in waiter.recv(16)
    assert memory_mib(daemon) < 160


def test_onlookers_past_their_limit_are_answered_and_leave_room_for_submitters(daemon, connect):
    install(daemon)
    held = hold(daemon)
    for _ in range(700):
        connect(head("GET", f"/runs/{held}?wait=600"))

    def is_turned_away():
        with contextlib.suppress(TimeoutError):
            return daemon.get(f"/runs/{held}?wait=600", timeout_s=1).status == 202

    until(is_turned_away)
    with ThreadPoolExecutor(1) as pool:
        submitted = pool.submit(daemon.post, "/runs?wait=600", {"kernel": "twice/plain", **QUICK})
        until(lambda: daemon.get("/runs?state=queued").json["runs"])
        daemon.post(f"/runs/{held}/cancel").expect(200, 202)
        assert submitted.result().expect(200)["state"] == "done"


def test_unfinished_bodies_are_capped_and_then_dropped(daemon, connect):
    for _ in range(300):
        connect(head("POST", "/runs", MIB).encode() + b" " * (MIB - 1))
    padded = json.dumps({**ADD, "params": {"n": 8}, **QUICK}).ljust(MIB)
    daemon.post("/runs", padded.strip()).expect(202)
    while (response := daemon.post("/runs", padded)).status != 202:
        assert "limit of 128 MiB" in response.problem(503)
        time.sleep(0.5)
    assert memory_mib(daemon) < 200


def test_unread_replies_are_capped(daemon, connect):
    """Up to 128 MiB of them wait to be read, while up to 8 more are being built."""
    path = f"/runs/{try_import(daemon, 1_000_000).json['id']}"
    daemon.stop()  # so that the import's memory is not counted
    idle_mib = memory_mib(daemon.start(), "VmRSS")
    readers = [connect(head("GET", f"{path}/samples")) for _ in range(24)]
    assert {reader.recv(12)[-3:] for reader in readers} <= {b"200", b"503"}
    daemon.get(path).expect(200)
    settled_mib = idle_mib + 128 + len(readers)  # each connection's thread takes under 1 MiB
    until(lambda: memory_mib(daemon, "VmRSS") < settled_mib, limit_s=20)
    building_mib = 5 + 8 + 11  # a million samples packed, as numbers, and as text
    assert memory_mib(daemon) < settled_mib + 8 * building_mib


def test_unread_downloads_hold_no_memory(daemon, connect):
    id_ = datasets.upload(daemon, "few.csv", "4\n5\n6\n", type="i32")["id"]
    stored = daemon.data / "datasets" / id_
    stored.chmod(0o644)
    os.truncate(stored, 48 * MIB)
    request = head("GET", "/datasets/few/file", 0, {"Authorization": f"Bearer {daemon.token}"})
    replies = [http.client.HTTPResponse(connect(request)) for _ in range(8)]
    for reply in replies:
        reply.begin()
    assert [(reply.status, reply.length) for reply in replies] == [(200, 48 * MIB)] * 8
    assert replies[0].read(1 << 16) == stored.read_bytes()[: 1 << 16]
    assert memory_mib(daemon) < 48


def test_an_idle_daemon_gives_back_what_its_replies_took(daemon):
    results = [{"kernel": "a/b", "params": {"n": n}, "samples": {"gpu": [9]}} for n in range(400)]
    path = f"/runs/{try_import(daemon, results=results).expect(201)['id']}"
    daemon.inspect = lambda *_: None  # holding each reply to the schema is slow
    before = memory_mib(daemon, "RssAnon")
    with ThreadPoolExecutor(8) as pool:
        assert {reply.status for reply in pool.map(daemon.get, [path] * 32)} == {200}
    until(lambda: memory_mib(daemon, "RssAnon") < before + 2, limit_s=20)
