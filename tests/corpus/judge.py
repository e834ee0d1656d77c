"""Runs a labelled problem's kernels, and says what the check made of each."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import Client

WEAK_CODES = {"weak_check", "unset_variable"}


@dataclass
class Problem:
    """`variants` holds `truth`, which is the reference, and the labelled kernels."""

    name: str
    file: Path
    buffers: list[dict[str, Any]]
    params: dict[str, int]
    variants: dict[str, dict[str, Any]]
    more: dict[str, Any] = field(default_factory=dict)

    def manifest(self) -> dict[str, Any]:
        problem = {"name": self.name, "params": self.params, "buffers": self.buffers}
        return {
            "name": self.name,
            "problems": [{**problem, "reference": "truth", **self.more}],
            "variants": [
                {"problem": self.name, "name": name, **rest} for name, rest in self.variants.items()
            ],
        }


@dataclass
class Outcome:
    """`verdict` is passed, warned, failed, or advised: passed once its advice was followed."""

    kernel: str
    right: bool
    verdict: str
    message: str
    has_advice: bool


def run(daemon: Client, problem: Problem, names: list[str], seed: int) -> list[Any]:
    plugin = daemon.upload(problem.file, problem.manifest())["id"]
    kernels = [f"{problem.name}/{name}@{plugin}" for name in names]
    results = daemon.run(kernel=kernels, iterations=1, warmup=0, seed=seed)["results"]
    assert len(results) == len(names), results
    for result in results:
        assert result["status"] in ("ok", "wrong_result"), (result["kernel"], result["message"])
    return list(results)


def passes_with_advice(daemon: Client, problem: Problem, result: Any, seed: int) -> bool:
    name, verification = result["kernel"].split("/")[1], result["verification"]
    changed = copy.deepcopy(problem)
    buffer = next(each for each in changed.buffers if each["name"] == verification["buffer"])
    is_integer = buffer["type"][0] in "iu"
    (buffer if is_integer else changed.variants[name])["tolerance"] = verification["advice"]
    return bool(run(daemon, changed, [name], seed)[0]["status"] == "ok")


def judge(daemon: Client, problem: Problem, seed: int = 1) -> list[Outcome]:
    outcomes = []
    for result in run(
        daemon, problem, [name for name in problem.variants if name != "truth"], seed
    ):
        right, has_advice = "/right" in result["kernel"], "advice" in result["verification"]
        weak = [each["message"] for each in result["warnings"] if each["code"] in WEAK_CODES]
        if result["status"] == "ok":
            verdict = "warned" if weak else "passed"
        elif right and has_advice and passes_with_advice(daemon, problem, result, seed):
            verdict = "advised"
        else:
            verdict = "failed"
        message = result.get("message") or "; ".join(weak)
        outcomes.append(Outcome(result["kernel"], right, verdict, message, has_advice))
    return outcomes


def tally(outcomes: Iterable[Outcome], *, right: bool) -> Counter[str]:
    return Counter(outcome.verdict for outcome in outcomes if outcome.right == right)


def surprises(outcomes: Iterable[Outcome]) -> list[str]:
    """A line for each right kernel that did not simply pass, or wrong one that did not fail."""
    return [
        f"{outcome.verdict}: {outcome.kernel}: {outcome.message}"
        for outcome in outcomes
        if outcome.verdict != ("passed" if outcome.right else "failed")
    ]
