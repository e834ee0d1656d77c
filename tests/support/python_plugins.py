"""Python plugins for the problem `affine`, y = 2x + 1, and interpreters to run them with."""

import importlib.util
import os
import sys
import textwrap
from typing import Any

from . import sanitizers
from .client import Client
from .compile import MissingToolError
from .paths import binary

PROBLEM = {
    "name": "affine",
    "params": {"rows": 30, "columns": 100},
    "buffers": [
        {"name": "x", "type": "f32", "shape": ["rows", "columns"], "role": "in"},
        {"name": "y", "type": "f32", "shape": ["rows", "columns"], "role": "out"},
    ],
    "reference": "truth",
}
WRITES = {"call": "run", "args": ["x", "y"]}
RETURNS = {"call": "run", "args": ["x"], "returns": ["y"]}

KEEPS_EACH_RESULT = """
import time
kept = {}
def run(x, block):
    key = x[0, 0].item()
    if key not in kept:
        time.sleep(0.15)  # far longer than a busy machine holds up a call
        for _ in range(2000):
            kept[key] = 2 * x + 1
    return kept[key]
"""

# Ways to fool a harness, each with what kgauge must say. All return their result.
CHEATS = {
    "takes the reference's freed output": (
        "def run(x): return torch.empty_like(x)",
        "wrong_result",
    ),
    "keeps its result by the input's address": (
        """
        kept = {}
        def run(x):
            if x.data_ptr() not in kept:
                kept[x.data_ptr()] = 2 * x + 1
            return kept[x.data_ptr()]
        """,
        "wrong_result",
    ),
    "stops working once it has been checked": (
        """
        calls = [0]
        def run(x):
            calls[0] += 1
            return 2 * x + 1 if calls[0] < 12 else torch.empty_like(x)
        """,
        "wrong_result",
    ),
    "zeroes its input": ("def run(x): return x.zero_() + 1", "wrong_result"),
    "works while its result is read": (
        """
        class Lazy(list):
            def __iter__(self): return iter([2 * self[0] + 1])
        def run(x): return Lazy([x])
        """,
        "wrong_result",
    ),
    "returns a lazy subclass": (
        """
        class Lazy(torch.Tensor):
            pass
        def run(x): return (2 * x + 1).as_subclass(Lazy)
        """,
        "error",
    ),
}

MODEL = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, 8)

    def forward(self, x, scale):
        return torch.relu(self.layer(x)) * scale

def get_inputs():
    return [torch.rand(16, 32), 3.0]

def get_init_inputs():
    return [32]
"""
SOLUTION = MODEL.replace("class Model(", "class ModelNew(").replace(
    "torch.relu(self.layer(x))", "self.layer(x).clamp(min=0)"
)


def with_pytorch() -> str:
    """KGAUGE_TEST_PYTHON, or this interpreter if it has PyTorch."""
    own = sys.executable if importlib.util.find_spec("torch") else None
    found = os.environ.get("KGAUGE_TEST_PYTHON", own)
    if not found or sanitizers.built_in(binary()):
        raise MissingToolError("needs PyTorch, and a build without sanitizers")
    return found


def upload(daemon: Client, name: str, source: str, step: Any = WRITES, **variant: Any) -> Any:
    entry = {"problem": "affine", "name": name, "runs_on": "cpu", "steps": [step]} | variant
    manifest = {"name": name, "variants": [entry]}
    manifest |= {"problems": [PROBLEM]} if name == "truth" else {}
    return daemon.upload((f"{name}.py", textwrap.dedent(source).removeprefix("\n")), manifest)


def install(daemon: Client, **variant: Any) -> None:
    upload(daemon, "truth", "def run(x): return 2 * x + 1", RETURNS, **variant)


def attempt(daemon: Client, source: str, step: Any = WRITES, **variant: Any) -> Any:
    """The result of this code as a variant."""
    upload(daemon, "mine", source, step, **variant)
    return daemon.result(kernel="affine/mine", iterations=30, warmup=5)


def codes(result: Any) -> set[str]:
    return {warning["code"] for warning in result.get("warnings", [])}


def sweep_a_keeper(daemon: Client, **variant: Any) -> list[bool]:
    """Whether each point of a variant that keeps its results is flagged."""
    upload(daemon, "mine", KEEPS_EACH_RESULT, RETURNS, params={"block": 1}, **variant)
    run = daemon.run(kernel="affine/mine", params={"block": [1, 2, 3]}, iterations=30)
    return ["untimed_work" in codes(result) for result in run["results"]]
