"""A worker's side of its protocol, and workers that will not die."""

import contextlib
import ctypes
import json
import os
import signal
import socket
import struct
import subprocess

import pytest

from support import binary, doubling
from support.doubling import QUICK, processes, workers

MAGIC = 0x4B474D31
PTRACE_SEIZE, ANY_CHILD = 0x4206, 0x40000000


class Worker:
    def __init__(self):
        self.socket, theirs = socket.socketpair()
        self.replies = self.socket.makefile("rb")
        with theirs:
            command = ["sh", "-c", 'exec "$0" worker 3<&0', binary()]
            self.process = subprocess.Popen(command, stdin=theirs)

    def send(self, **message):
        text = json.dumps(message).encode()
        self.socket.sendall(struct.pack("=3I", MAGIC, len(text), 0) + text)

    def receive(self, kind):
        while True:
            _, text_bytes, sample_bytes = struct.unpack("=3I", self.replies.read(12))
            message = json.loads(self.replies.read(text_bytes + sample_bytes)[:text_bytes])
            if message["type"] == kind:
                return message

    def begin_job(self, manifest):
        plugin = {"id": "p", "format": "so", "manifest": json.dumps(manifest)}
        job = QUICK | {"plugins": [plugin | {"path": str(doubling.library())}]}
        self.send(type="job", job=job)

    def measure(self, number, n):
        point = {"problem": "twice", "problem_plugin": "p", "variant": "plain", "plugin": "p"}
        point |= {"references": [{"plugin": "p", "variant": "reference"}], "params": {"n": n}}
        self.send(type="point", point=number, to_measure=point)
        reply = self.receive("result")
        assert reply.get("point", 0) == number
        return reply["result"]

    def end(self):
        self.socket.shutdown(socket.SHUT_WR)
        return self.process.wait(timeout=60)


@pytest.fixture
def worker():
    started = Worker()
    with started.socket, started.replies:
        started.receive("ready")
        yield started
        started.process.kill()
        started.process.wait()


def test_a_point_can_be_chosen_from_the_last_result(worker):
    worker.begin_job(doubling.manifest())
    first = worker.measure(0, 16)
    second = worker.measure(1, first["bytes"])
    assert (first["bytes"], second["bytes"]) == (128, 1024)
    assert second["verification"]["status"] == "passed"
    assert not {"kernel", "plugin", "params", "gbps"} & set(second)


def test_nothing_of_a_job_outlasts_it(worker):
    """In a sanitized build, the worker's status also shows that each job was freed."""
    worker.begin_job(doubling.manifest())
    assert worker.measure(0, 16)["status"] == "ok"
    worker.send(type="end")
    worker.receive("ready")
    worker.begin_job(doubling.manifest(doubling.variant("plain", "wrong")))
    assert worker.measure(0, 16)["status"] == "wrong_result"
    assert worker.end() == 0


@contextlib.contextmanager
def stuck(pid):
    """A parent cannot reap a process until its debugger has, just as if it were in the driver."""
    if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, 0, 0) != 0:
        pytest.skip("needs permission to use ptrace")
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        while os.WIFSTOPPED(os.waitpid(pid, ANY_CHILD)[1]):
            continue


def test_a_worker_that_will_not_die_does_not_block_its_device(daemon):
    doubling.install(daemon)
    run = doubling.hold(daemon)
    with stuck(*workers(daemon)):
        daemon.post(f"/runs/{run}/cancel").expect(200)
        assert daemon.result(kernel="twice/plain", **QUICK)["status"] == "ok"
    assert "stuck in the GPU's driver" in daemon.log


def test_a_keeper_that_will_not_die_does_not_block_the_shutdown(daemon):
    doubling.install(daemon)
    doubling.hold(daemon)
    with stuck(*processes(parent=daemon.pid)):
        daemon.stop()
    assert "stuck in the GPU's driver" in daemon.log
