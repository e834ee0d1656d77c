"""The kernels of tests/plugins/planted.cu, and what a diagnosis must say of each."""

from typing import Any

from .client import Client
from .compile import build_cuda
from .paths import ROOT

SOURCE = ROOT / "tests" / "plugins" / "planted.cu"
ADD_ARGS = ["a", "b", "c", {"i64": "n"}]


def launch(kernel: str, *more_args: Any, **shape: Any) -> dict[str, Any]:
    step = {"launch": kernel, "args": [*ADD_ARGS, *more_args], "grid": "n / 256", "block": 256}
    return step | shape


def call(function: str, *more_args: Any) -> dict[str, Any]:
    return {"call": function, "args": [*ADD_ARGS, *more_args, "stream"]}


LAUNCHES = {
    "plain": launch("plain"),
    "wide": launch("wide", grid="n / 1024"),
    "stride_4": launch("strided", {"i32": 4}),
    "stride_32": launch("strided", {"i32": 32}),
    "padded": launch("rows", {"i32": 33}, grid="n / 128", block=128),
    "conflicting": launch("rows", {"i32": 32}, grid="n / 128", block=128),
    "arithmetic": launch("arithmetic", {"f32": 1.0}),
    "divergent": launch("divergent", {"f32": 1.0}),
    "halving": launch("halving"),
    "spilling": launch("spilling", {"i32": 0}),
    "rereading": launch("rereading", {"f32": 0.0}),
    "few_blocks": launch("plain", grid="max(sm_count / 8, 1)", block=1024),
    "crowded": launch("plain", grid="n / 128", block=128, shared_bytes=90_000),
}
CALLS = {
    "piecemeal": call("piecemeal", {"i32": "n / 128"}),
    "countless": call("piecemeal", {"i32": "n / 512"}),
    "mixed": call("mixed"),
    "forked": call("forked"),
    "graphed": call("graphed"),
    "branched": call("branched"),
}


def upload(daemon: Client) -> None:
    """Enters each as vector_add/planted_NAME."""
    for extension, steps in (("cubin", LAUNCHES), ("so", CALLS)):
        variants = [
            {"problem": "vector_add", "name": f"planted_{name}", "steps": [step]}
            for name, step in steps.items()
        ]
        manifest = {"name": f"planted_{extension}", "variants": variants}
        daemon.upload(build_cuda(SOURCE, extension), manifest)


def kernel(name: str) -> str:
    return f"vector_add/planted_{name}"


def prepare(daemon: Client) -> None:
    """Uploads them, unless this GPU's counters cannot be read."""
    daemon.need_gpu_feature("counters")
    upload(daemon)


def profile(daemon: Client, names: list[str], **request: Any) -> dict[str, Any]:
    """The results of one run, by name, each with the run's id as `run`."""
    run = daemon.run(kernel=list(map(kernel, names)), **request | {"kind": "profile"})
    assert run["state"] == "done", run
    results = [each | {"run": run["id"]} for each in run["results"]]
    return {each["kernel"].removeprefix(kernel("")): each for each in results}
