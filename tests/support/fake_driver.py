"""Daemons on tests/fakes/libcuda.c, which describes its variables."""

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .compile import MissingToolError, build_c
from .daemon import Daemon
from .paths import ROOT

NOBODY = 65534
ADD = {"kernel": "vector_add/naive", "params": {"n": 50000}, "iterations": 5, "warmup": 1}
# The fake does the adding itself, for any entry with vector_add in its name.
ADD_PTX = """.version 8.2
.target sm_87
.address_size 64
.visible .entry vector_add(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 n) { ret; }
"""


def uuid(number: int) -> str:
    return f"GPU-fafafafa-fafa-fafa-fafa-fafafafafa{number:02x}"


def library() -> Path:
    """It shares some headers with kgauge, and is built again when they change."""
    names = ("model/element.h", "worker/program/pass.h", "record/replayer/piece_pass.h")
    headers = [ROOT / "src" / name for name in names]
    edition = hashlib.sha256(b"".join(path.read_bytes() for path in headers)).hexdigest()
    flags = [f"-I{ROOT / 'src'}", "-ffp-contract=off", f"-DEDITION={edition}"]
    return build_c(ROOT / "tests" / "fakes" / "libcuda.c", *flags)


class FakeDriver(contextlib.ExitStack):
    """A machine with fake GPUs, and no CUPTI or NVML. Use it in a `with`."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="kgauge-fake-")))
        self.folder.chmod(0o1777)
        shutil.copy(library(), self.folder / "libcuda.so.1")
        self.env = {
            "LD_LIBRARY_PATH": str(self.folder),
            "FAKE_CUDA_FOLDER": str(self.folder),
            "CUDA_VISIBLE_DEVICES": "0,1,2",
            "KGAUGE_LOCK_DIR": str(self.folder),
            "KGAUGE_CUPTI": str(self.folder / "absent"),
            "KGAUGE_NVML": str(self.folder / "absent"),
        }

    def start(self, *flags: str, env: dict[str, str] | None = None, **options: Any) -> Daemon:
        daemon = self.enter_context(Daemon(*flags, env=self.env | (env or {}), **options))
        cuda = daemon.get("/devices").expect(200)["devices"][0]["features"]["cuda"]
        if "built without" in cuda.get("reason", ""):
            raise MissingToolError("needs a build with CUDA")
        return daemon

    @contextlib.contextmanager
    def holding(self, what: int | str) -> Iterator[None]:
        """Meanwhile, no kernel on that GPU ends; or for "context", no worker gets ready."""
        marker = self.folder / f"hold-{what}"
        marker.touch()
        try:
            yield
        finally:
            marker.unlink()

    def contexts(self) -> list[tuple[int, ...]]:
        """For each one made: the process, its GPU's number, and how many GPUs it could see."""
        lines = (self.folder / "journal").read_text().splitlines()
        return [tuple(map(int, line.split())) for line in lines]
