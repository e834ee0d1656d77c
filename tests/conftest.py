"""The daemons that tests talk to. docs/developing.md describes them."""

import contextlib
import os
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import Daemon, MissingToolError  # noqa: E402
from support.fake_driver import FakeDriver  # noqa: E402


def reset_inherited_signals():
    """Keeps the commands that tests start from inheriting ignored or blocked signals.

    nohup ignores SIGHUP, and a shell's background job ignores SIGINT and SIGQUIT. A handler that
    does nothing keeps this process as deaf as it was, and is reset to the default by exec.
    """
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:  # subprocess's job
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.default_int_handler)


reset_inherited_signals()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Skips a test whose compiler is missing, and shows daemons' logs beside a failure."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(MissingToolError):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"Skipped: {call.excinfo.value}")
    elif report.failed and call.when == "call":
        for name, value in item.funcargs.items():
            if isinstance(value, Daemon) and value.folder.exists():
                report.sections.append((f"{name}'s log", value.log[-4000:]))


@pytest.fixture
def start_daemon():
    """Takes Daemon's arguments, and stops what it started after the test. It hides any GPU."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, gpu=False, **options: stack.enter_context(
            Daemon(*flags, gpu=gpu, **options)
        )


@pytest.fixture
def daemon(start_daemon):
    """A fresh daemon that sees no GPU."""
    return start_daemon()


@pytest.fixture(scope="session")
def session_daemon():
    with Daemon(gpu=False) as running:
        yield running


@pytest.fixture
def shared_daemon(session_daemon):
    """One daemon for every test that neither restarts it nor minds others' runs and plugins."""
    yield session_daemon
    session_daemon.check()


@pytest.fixture(scope="session")
def gpu_daemon():
    """One daemon for the session, with a GPU."""
    with Daemon() as running:
        devices = running.get("/devices").expect(200)["devices"]
        if not any(device["kind"] == "gpu" for device in devices):
            reason = "needs a GPU: " + devices[0]["features"]["cuda"]["reason"]
            if os.environ.get("KGAUGE_REQUIRE_GPU") == "1":
                pytest.fail(reason)
            pytest.skip(reason)
        yield running


@pytest.fixture
def fake_driver():
    """Starts daemons on a stand-in for the CUDA 12.2 driver."""
    with FakeDriver() as driver:
        yield driver
