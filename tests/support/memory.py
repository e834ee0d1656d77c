"""How much memory a daemon takes."""

import re
from pathlib import Path

from . import sanitizers
from .daemon import Daemon
from .paths import binary


def memory_mib(daemon: Daemon, field: str = "VmHWM") -> float:
    """The peak, by default. 0 for a sanitized build, which holds on to what is freed."""
    if sanitizers.built_in(binary()):
        return 0
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    found = re.search(rf"{field}:\s*(\d+)", status)
    assert found, status
    return int(found[1]) / 1024
