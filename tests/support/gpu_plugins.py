"""Manifests for the GPU code in tests/plugins."""

from pathlib import Path
from typing import Any

from .cases import N, buffer
from .client import Client
from .compile import build_cuda
from .paths import ROOT

MODULES = ROOT / "tests" / "plugins" / "modules.cu"
LAUNCHERS = ROOT / "tests" / "plugins" / "launchers.cu"
STICKY = ROOT / "tests" / "plugins" / "sticky.cu"
ADD_ARGS = ["a", "b", "c", N]


def launch(kernel: str, args: list[Any], **more: Any) -> dict[str, Any]:
    return {"launch": kernel, "args": args, "grid": "ceil_div(n, 256)", "block": 256, **more}


def upload_module(
    daemon: Client, extension: str, problem: Any, variants: dict[str, Any], *flags: str
) -> list[str]:
    """Enters modules.cu in a problem, given by name or in full. Returns the kernels."""
    name = problem if isinstance(problem, str) else problem["name"]
    manifest = {
        "name": f"modules_{name}",
        "problems": [] if isinstance(problem, str) else [problem],
        "variants": [{"problem": name, "name": key, **rest} for key, rest in variants.items()],
    }
    file = MODULES if extension == "cu" else build_cuda(MODULES, extension, *flags)
    plugin = daemon.upload(file, manifest)["id"]
    return [f"{name}/{key}@{plugin}" for key in variants]


def upload_launchers(
    daemon: Client, us: dict[str, int], *, stream: bool = True, file: Path | None = None
) -> dict[str, str]:
    """Enters functions of launchers.cu in vector_add, each with its time. Returns the kernels."""
    variants = []
    for name, own_us in us.items():
        args = [*ADD_ARGS, {"i32": own_us}, "stream" if stream else None]
        steps = [{"call": name, "args": args}]
        variants.append({"problem": "vector_add", "name": name, "steps": steps})
    manifest = {"name": "launchers", "variants": variants}
    plugin = daemon.upload(file or build_cuda(LAUNCHERS, "so"), manifest)["id"]
    return {name: f"vector_add/{name}@{plugin}" for name in us}


def run_launchers(daemon: Client, names: list[str], us: int, **options: Any) -> Any:
    """Runs them in one worker. Results are by name."""
    kernels = list(upload_launchers(daemon, dict.fromkeys(names, us), **options).values())
    results = daemon.run(kernel=kernels, params={"n": 1000}, iterations=30)["results"]
    return {result["kernel"].removeprefix("vector_add/"): result for result in results}


def nesting_launchers() -> Path:
    """launchers.cu with its child grids, and with its symbols."""
    return build_cuda(LAUNCHERS, "so", "-rdc=true", "-lcudadevrt", strip=False)


# Launchers that are slower than `on_given_stream` for 100 µs, in ways that a timer can miss.
SLOWER_LAUNCHERS = {
    "in_child_grid": 200,
    "in_tail_grid": 200,
    "as_graph_with_loop": 200,
    "moves_to_side_stream": 200,
    "calls_back": 1000,
    "plans_on_the_host": 1000,
}


def copies_around_sticky_ones(daemon: Client, n: int) -> dict[str, float]:
    """The cold times of sticky.cu's copies, with a plain one before, between and after."""
    calls = {
        "before": "copy",
        "evict_last": "copy_evicting_last",
        "after_evict_last": "copy",
        "window": "copy_in_window",
        "after_window": "copy",
    }
    buffers = [buffer("x", "f32", "in"), buffer("y", "f32", "out")]
    steps = {key: [{"call": call, "args": ["x", "y", N, "stream"]}] for key, call in calls.items()}
    manifest = {
        "name": "sticky",
        "problems": [{"name": "sticky", "params": {"n": n}, "buffers": buffers}],
        "variants": [{"problem": "sticky", "name": key, "steps": steps[key]} for key in calls],
    }
    daemon.upload(build_cuda(STICKY, "so"), manifest)
    results = daemon.run(kernel=[f"sticky/{key}" for key in calls])["results"]
    return {r["kernel"].split("/")[1]: r["timings"]["gpu"]["estimate_ns"] for r in results}
