"""Turns families of C kernels, each one body with parts that vary, into labelled problems."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import build_c

from .judge import Problem

FLOATS = ("f32", "f16", "bf16")
NARROW = ("f16", "bf16")
Fill = str | dict[str, Any]


def uniform(low: float, high: float, **more: float) -> Fill:
    return {"kind": "uniform", "min": low, "max": high, **more}


def normal(mean: float, stddev: float) -> Fill:
    return {"kind": "normal", "mean": mean, "stddev": stddev}


@dataclass
class Case:
    """One problem of a family for each of `types`. It leaves out the kernels in `without`, where
    its inputs or its type make them the same as the truth, or unfit to be called right."""

    name: str
    types: tuple[str, ...] = ("f32",)
    x: Fill = "uniform"
    w: Fill = "uniform"
    r: int = 1
    c: int = 8192
    without: str = ""


@dataclass
class Family:
    """`body` has a `$name` for each of `parts`. A kernel replaces some of the parts; a string alone
    replaces the first. `buffers` gives each one's count, and anything else that it needs."""

    name: str
    body: str
    parts: dict[str, str]
    kernels: dict[str, str | dict[str, str]]
    cases: list[Case]
    buffers: dict[str, Any] = field(default_factory=lambda: {"x": "r * c", "y": "r * c"})
    more: dict[str, Any] = field(default_factory=dict)

    def function(self, name: str, changes: str | dict[str, str]) -> str:
        first = next(iter(self.parts))
        parts = self.parts | ({first: changes} if isinstance(changes, str) else changes)
        body = re.sub(r"\$(\w+)", lambda found: parts[found[1]], self.body)
        real = "double" if name == "truth" else "float"
        head = f"void {self.name}_{name}(void *x, void *w, void *y, int r, int c, int type)"
        return f"{head} {{ typedef {real} real; {body} }}\n"

    def problem(self, case: Case, kind: str, file: Path) -> Problem:
        buffers = []
        for name, given in self.buffers.items():
            buffer = {"name": name, "type": kind, "role": "out" if name == "y" else "in"}
            buffer |= {"count": given} if isinstance(given, str) else given
            buffers.append(buffer if name == "y" else {"fill": getattr(case, name), **buffer})
        pointers = [name if name in self.buffers else None for name in "xwy"]
        args = [*pointers, {"i32": "r"}, {"i32": "c"}, {"i32": FLOATS.index(kind)}]
        variants = {
            name: {"runs_on": "cpu", "steps": [{"call": f"{self.name}_{name}", "args": args}]}
            for name in ["truth", *self.kernels]
            if name not in case.without.split()
        }
        name = f"{self.name}_{case.name}_{buffers[0]['type']}"
        return Problem(name, file, buffers, {"r": case.r, "c": case.c}, variants, self.more)


def mapping(name: str, truth: str, kernels: dict[str, Any], *cases: Case) -> Family:
    """y[i] is an expression of v, which is x[i]."""
    body = "FOR(i, r * c) { real v = X(i); PUT(i, $value); }"
    return Family(name, body, {"value": truth}, kernels, list(cases))


def problems(families: list[Family]) -> list[Problem]:
    source = Path(__file__).with_name("prelude.h").read_text() + "".join(
        family.function(name, changes)
        for family in families
        for name, changes in {"truth": {}, **family.kernels}.items()
    )
    file = build_c(source, "-O1", "-fno-inline", "-ffp-contract=off", "-ftrack-macro-expansion=0")
    return [
        family.problem(case, kind, file)
        for family in families
        for case in family.cases
        for kind in case.types
    ]
