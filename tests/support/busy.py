"""Another program's load on the machine."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def busy_core(core: int) -> Iterator[None]:
    """Keeps a process spinning on that core."""
    with subprocess.Popen([sys.executable, "-c", "for _ in range(10**10): pass"]) as hog:
        try:
            os.sched_setaffinity(hog.pid, {core})
            yield
        finally:
            hog.kill()
