"""How much memory a daemon or a worker takes."""

import re
import subprocess
from pathlib import Path

from . import sanitizers
from .daemon import Daemon
from .paths import binary


def memory_mib(daemon: Daemon, field: str = "VmHWM") -> float:
    """The peak, by default. 0 for a sanitized build, which holds on to what is freed."""
    return process_mib(daemon.pid, field)


def footprint(pid: int) -> tuple[float, int, int]:
    """Its resident MiB, its open files and its threads."""
    files, threads = (len(list(Path(f"/proc/{pid}/{name}").iterdir())) for name in ("fd", "task"))
    return process_mib(pid, "VmRSS"), files, threads


def gpu_used_mib() -> int:
    """By every process on the first GPU."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0])


def process_mib(pid: int, field: str) -> float:
    if sanitizers.built_in(binary()):
        return 0
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(rf"{field}:\s*(\d+)", status)
    assert found, status
    return int(found[1]) / 1024
