"""Compiles test plugins, once for each content.

The cache is KGAUGE_TEST_CACHE. Its keys leave out the compiler's version, so that it can be filled
on one machine and used on another of the same processor architecture.
"""

import functools
import hashlib
import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from .paths import ROOT

CUDA_FORMATS = {
    "so": ["-shared", "-Xcompiler", "-fPIC"],
    "ptx": ["-ptx"],
    "cubin": ["-cubin"],
    "fatbin": ["-fatbin"],
}


class MissingToolError(Exception):
    """A test that raises this is skipped."""


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kgauge-tests"
    return Path(os.environ.get("KGAUGE_TEST_CACHE") or default).resolve()


def find_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")


@functools.cache
def gpu_arch() -> str:
    """KGAUGE_TEST_ARCH, or the first GPU's architecture, or the H100's."""
    if chosen := os.environ.get("KGAUGE_TEST_ARCH"):
        return chosen
    if not find_tool("nvcc"):
        return "90"
    command = [str(ROOT / "scripts" / "cuda-toolkit"), "archs", str(find_tool("nvcc"))]
    try:
        found = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    except FileNotFoundError:
        found = ""
    return (found.split() or ["90"])[-1]


def build(tool: str, source: str | Path, names: tuple[str, str], flags: list[str]) -> Path:
    """`names` are the source's and the output's. Headers that it includes are not in the key."""
    text = source.read_text() if isinstance(source, Path) else source
    key = json.dumps([tool, platform.machine(), text, names, flags])
    output = cache_folder() / hashlib.sha256(key.encode()).hexdigest()[:24] / names[1]
    if output.exists():
        return output

    compiler = find_tool(tool)
    if not compiler:
        raise MissingToolError(f"needs {tool}")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as work:
        Path(work, names[0]).write_text(text)
        folders = [ROOT / "kernels", *([source.parent] if isinstance(source, Path) else [])]
        includes = [f"-I{folder.resolve()}" for folder in folders]
        command = [compiler, names[0], "-o", names[1], *includes, *flags]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{tool} failed:\n{done.stdout}{done.stderr}"
        Path(work, names[1]).replace(output)
    return output


def build_c(source: str | Path, *flags: str, name: str = "plugin", language: str = "c") -> Path:
    """A shared object, from C or C++ source or its path."""
    every_flag = ["-O2", "-shared", "-fPIC", "-pthread", *flags, "-lm"]
    tool, extension = ("cc", "c") if language == "c" else ("c++", "cpp")
    return build(tool, source, (f"{name}.{extension}", f"{name}.so"), every_flag)


def build_cuda(
    source: str | Path,
    extension: str,
    *flags: str,
    name: str = "plugin",
    arch: str | None = None,
    strip: bool = True,
) -> Path:
    """A .so, .ptx, .cubin or .fatbin, from CUDA source or its path."""
    every_flag = ["-O3", f"-arch=sm_{arch or gpu_arch()}", *CUDA_FORMATS[extension], *flags]
    if extension == "so" and strip:
        every_flag += ["-Xlinker", "-s"]
    return build("nvcc", source, (f"{name}.cu", f"{name}.{extension}"), every_flag)
