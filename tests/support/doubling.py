"""A CPU problem, y = 2x, whose variants can be made slow or made to misbehave."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .client import Client
from .compile import build_c

ACTS = ["sound", "crash", "exit", "hang", "garbage", "flood", "close", "fork", "wrong", "tell"]
ACT = {name: number for number, name in enumerate(ACTS)}

SOURCE = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ACTS };
const int edition = EDITION;

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void tell(void)
{
    printf("token=%s descriptors=", getenv("KGAUGE_TOKEN") ? "set" : "unset");
    for (int fd = 0; fd < 256; fd++)
        if (fcntl(fd, F_GETFD) == 0) /* the worker marks its own close-on-exec */
            printf("%d,", fd);
    printf(" leader=%d\n", getpgrp() == getpid());
}

void twice(const int *x, int *y, int n, int act, int spin_us)
{
    if (act != ACT_sound)
        printf("act %d in %d\n", act, getpid());
    if (act == ACT_crash)
        raise(SIGSEGV);
    if (act == ACT_exit)
        exit(7);
    if (act == ACT_garbage && write(3, "this is not a message", 21) < 0)
        abort();
    for (int i = 0; act == ACT_flood && i < 100000; i++)
        printf("line %d\n", i);
    if (act == ACT_flood)
        abort();
    if (act == ACT_close)
        close(3);
    if (act == ACT_fork && fork() < 0)
        abort();
    if (act == ACT_hang || act == ACT_close || act == ACT_fork)
        sleep(120);
    if (act == ACT_tell)
        tell();
    for (long end = now_us() + spin_us; now_us() < end;)
        continue;
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i] + (act == ACT_wrong);
}
""".replace("{ ACTS }", "{ " + ", ".join(f"ACT_{name}" for name in ACTS) + " }")

QUICK = {"iterations": 3, "warmup": 0, "cache": "hot"}
# A build runs at a low priority, so beside other tests a long one can pass the default deadline.
PATIENT = {**QUICK, "timeout_s": 240}


def library(edition: int = 0) -> Path:
    """Each edition is a different file."""
    return build_c(SOURCE, f"-DEDITION={edition}", name="twice")


def library_with(statements: str, *flags: str, helpers: str = "") -> Path:
    """Each call runs `statements` before its wait. `helpers` go before the function."""
    source = SOURCE.replace("void twice(", helpers + "void twice(")
    source = source.replace("    if (act == ACT_tell)", statements + "if (act == ACT_tell)")
    return build_c(source, "-DEDITION=0", *flags)


def variant(name: str, act: str = "sound", spin_us: int = 0, **more: Any) -> dict[str, Any]:
    """A run can set its `act` and `spin_us`; the reference takes neither from a run."""
    fixed = name == "reference"
    tuning = [ACT[act], spin_us] if fixed else ["act", "spin_us"]
    return {
        "problem": "twice",
        "name": name,
        "runs_on": "cpu",
        "params": {} if fixed else {"act": ACT[act], "spin_us": spin_us},
        "steps": [{"call": "twice", "args": ["x", "y", *({"i32": v} for v in ["n", *tuning])]}],
        **more,
    }


def problem(**changes: Any) -> dict[str, Any]:
    return {
        "name": "twice",
        "params": {"n": 64},
        "buffers": [
            {"name": "x", "type": "i32", "count": "n", "role": "in"},
            {"name": "y", "type": "i32", "count": "n", "role": "out"},
        ],
        "bytes": "8 * n",
        "flops": "n",
        "reference": "reference",
        **changes,
    }


def manifest(*variants: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """The problem and its reference, with `variants` or else twice/plain."""
    every = [variant("reference"), *(variants or [variant("plain")])]
    return {"name": "twice", "problems": [problem()], "variants": every, **changes}


def install(client: Client, *variants: dict[str, Any], edition: int = 0) -> Any:
    return client.upload(library(edition), manifest(*variants))


def until(condition: Callable[[], Any], limit_s: float = 60) -> Any:
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def hold(client: Client, act: str = "hang") -> int:
    """Starts a run that finishes one result and hangs in its second, and gives its id."""
    run = client.submit(kernel="twice/plain", params={"act": [0, ACT[act]]}, **QUICK)
    until(lambda: client.get(f"/runs/{run['id']}").json["progress"]["done"] == 1)
    return int(run["id"])


def processes(*, parent: int | None = None, group: int | None = None) -> list[int]:
    """The live processes with that parent, or in that group."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, its_parent, its_group = path.read_text().rpartition(")")[2].split()[:3]
        except (OSError, ValueError):
            continue
        if state != "Z" and (int(its_parent) == parent or int(its_group) == group):
            found.append(int(path.parent.name))
    return found


def workers(daemon: Any) -> list[int]:
    """A daemon's live workers, less its builders."""
    return [pid for pid, is_builder in kept_processes(daemon).items() if not is_builder]


def builders(daemon: Any) -> list[int]:
    return [pid for pid, is_builder in kept_processes(daemon).items() if is_builder]


def kept_processes(daemon: Any) -> dict[int, bool]:
    """Whether each is a builder. Each is the child of a keeper, whose parent is the daemon."""
    found = {}
    for keeper in processes(parent=daemon.pid):
        for pid in processes(parent=keeper):
            with contextlib.suppress(OSError):
                found[pid] = b"--builder" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return found


def open_files(pid: int) -> dict[Path, Path]:
    """What each of a process's descriptors leads to, less those that close meanwhile."""
    found = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found[descriptor] = descriptor.readlink()
    return found
