"""Records programs on the fake driver. They are Python, and use tests/fakes/program.py."""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

from .cli import Cli, Outcome
from .compile import MissingToolError, build_c, build_cuda, find_tool
from .fake_driver import FakeDriver
from .paths import ROOT

FAKES = ROOT / "tests" / "fakes"
KINDS = (
    "",
    "_slow",
    "_idle",
    "_atomic",
    "_rounded",
    "_racy",
    "_hidden",
    "_hidden_atomic",
    "_interleaved",
    "_flooring",
    "_fragile",
    "_delayed",
    "_stuck",
    "_indirect",
)
# A C name has no types.
SOURCE = (
    "".join(
        f"__global__ void vector_add{kind}(const float *, const float *, float *, long) {{}}\n"
        for kind in KINDS
    )
    + 'extern "C" __global__ void vector_add_c(float *, float *, float *, long) {}\n'
)


def symbol(name: str) -> str:
    return name if name.endswith("_c") else f"_Z{len(name)}{name}PKfS0_Pfl"


def cubin(source: str = SOURCE) -> Path:
    return build_cuda(source, "cubin", arch="87")


def fake_cupti() -> Path:
    toolkit = Path(find_tool("nvcc") or "").resolve().parent.parent
    headers = [*toolkit.glob("include/cupti.h"), *toolkit.glob("*/*/include/cupti.h")]
    if not headers:
        raise MissingToolError("needs CUPTI's headers")
    folders = [headers[0].parent, toolkit / "include", *toolkit.glob("targets/*/include")]
    return build_c(FAKES / "cupti.c", *(f"-I{folder}" for folder in folders))


class Recorder(Cli):
    """A command line with a daemon, both on the fake driver."""

    def __init__(self, folder: Path, driver: FakeDriver) -> None:
        super().__init__(folder, driver.start(), gpu=True)
        cupti = str(fake_cupti())
        self.env |= driver.env | {"KGAUGE_CUPTI": cupti, "FAKE_CUPTI": cupti}
        self.env |= {"FAKE_CUDA_CUBIN": str(cubin()), "PYTHONPATH": str(FAKES)}

    def command(self, program: str, *flags: Any) -> list[Any]:
        """In the program, add(kind, a, b, c, count) launches one of the kernels."""
        names = {kind: symbol(f"vector_add{kind}") for kind in (*KINDS, "_c")}
        text = "import os, sys\nfrom program import *\n"
        text += f"def add(kind, *rest):\n    launch({names}[kind], *rest)\n"
        script = self.write("script.py", text + textwrap.dedent(program))
        return ["record", "--list", "list.json", *flags, "--", sys.executable, script]

    def record(self, program: str, *flags: Any, env: dict[str, str] | None = None) -> Outcome:
        return self(*self.command(program, *flags), env=env)

    def read(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())

    def recordings(self) -> dict[str, Any]:
        kernels = self.read("list.json")["kernels"]
        return {entry["name"]: entry for kernel in kernels for entry in kernel["recordings"]}

    def buffers(self, name: str) -> dict[str, Any]:
        return {buffer["name"]: buffer for buffer in self.read(name)["problems"][0]["buffers"]}

    def files(self, folder: str = "rec") -> set[str]:
        paths = (self.folder / folder).rglob("*")
        names = {str(path.relative_to(self.folder / folder)) for path in paths if path.is_file()}
        return names - {"last-run.txt"}
