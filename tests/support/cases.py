"""Small manifests for the functions in tests/plugins/cases.c, or another `source` there."""

from typing import Any

from .client import Client
from .compile import build_c
from .paths import ROOT

N = {"i32": "n"}


def buffer(name: str, kind: str, role: str, count: Any = "n", **more: Any) -> dict[str, Any]:
    return {"name": name, "type": kind, "role": role, "count": count, **more}


def call(function: str, *args: Any, **more: Any) -> dict[str, Any]:
    return {"runs_on": "cpu", "steps": [{"call": function, "args": list(args)}], **more}


def upload(
    daemon: Client, variants: dict[str, Any], n: int = 1000, source: str = "cases.c", **problem: Any
) -> str:
    """Defines the problem `case`, with any variant `truth` as its reference. Gives the id."""
    reference = {"reference": "truth"} if "truth" in variants else {}
    manifest = {
        "name": "case",
        "problems": [{"name": "case", "params": {"n": n}, **reference, **problem}],
        "variants": [{"problem": "case", "name": name, **rest} for name, rest in variants.items()],
    }
    return daemon.upload(build_c(ROOT / "tests" / "plugins" / source), manifest)["id"]


def check(daemon: Client, variants: dict[str, Any], n: int = 1000, **problem: Any) -> Any:
    """Uploads them and runs each briefly. The results are by variant."""
    upload(daemon, variants, n, **problem)
    kernels = [f"case/{name}" for name in variants]
    results = daemon.run(kernel=kernels, iterations=3, warmup=0)["results"]
    return {result["kernel"].removeprefix("case/"): result for result in results}


def warning_codes(result: Any) -> set[str]:
    assert all(warning["remedy"] for warning in result["warnings"])
    return {warning["code"] for warning in result["warnings"]}


def exponential(flushed_below: float = 0, factor: float = 1) -> dict[str, Any]:
    return call("exponential", "x", "y", N, {"f32": flushed_below}, {"f64": factor})


def exponential_buffers(low: float, high: float, **output: Any) -> list[dict[str, Any]]:
    return [
        buffer("x", "f32", "in", fill={"min": low, "max": high}),
        buffer("y", "f32", "out", **output),
    ]
