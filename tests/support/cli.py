"""The command line, in a home and a folder of its own. It talks to no daemon but the test's."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import sanitizers
from .client import as_bytes
from .daemon import Daemon
from .paths import ROOT, binary

PROGRAMS = ROOT / "tests" / "plugins" / "programs"
LIMIT_S = 300
INHERITED_BY_MISTAKE = ("KGAUGE_URL", "KGAUGE_TOKEN", "KGAUGE_CACERT", "XDG_STATE_HOME", "NO_COLOR")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def expect(self, status: int = 0) -> str:
        """Asserts the exit status, and gives standard output."""
        assert self.status == status, f"status {self.status}\n{self.out}\n{self.err}"
        return self.out

    def json(self, status: int = 0) -> Any:
        return json.loads(self.expect(status))

    def refusal(self) -> str:
        """Asserts status 2 with one line on standard error, and gives the line."""
        assert self.expect(2) == ""
        assert self.err.startswith("kgauge: ")
        assert self.err.count("\n") == 1, self.err
        return self.err


class Cli:
    """With no daemon, give each command --local, --url or --data."""

    def __init__(self, folder: Path, daemon: Daemon | None = None, *, gpu: bool = False) -> None:
        self.folder, self.daemon = folder, daemon
        self.env = {k: v for k, v in os.environ.items() if k not in INHERITED_BY_MISTAKE}
        self.env |= {"HOME": str(folder / "home"), "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        self.env |= {"TERM": "xterm", "KGAUGE_PYTHON": "none", **sanitizers.environment(folder)}
        self.env |= {} if gpu else {"CUDA_VISIBLE_DEVICES": ""}
        if daemon:
            self.env |= {"KGAUGE_URL": daemon.url, "KGAUGE_TOKEN": str(daemon.token)}

    def write(self, name: str, contents: Any) -> str:
        """Saves bytes, text, a copy of a file or JSON in its folder, and gives the name back."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(contents))
        return name

    def start(self, *arguments: Any, env: dict[str, str] | None = None, **options: Any) -> Any:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [binary(), *map(str, arguments)],
            cwd=self.folder,
            env=self.env | (env or {}),
            encoding="utf-8",
            **pipes | options,
        )

    def finish(self, process: Any) -> Outcome:
        with process:
            try:
                out, err = process.communicate(timeout=LIMIT_S)
            finally:
                process.kill()
        reports = sanitizers.take_reports(self.folder)
        assert not reports, "\n".join(reports)
        return Outcome(process.returncode, out, err)

    def __call__(self, *arguments: Any, env: dict[str, str] | None = None) -> Outcome:
        return self.finish(self.start(*arguments, env=env))
