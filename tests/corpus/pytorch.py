"""PyTorch's operators as labelled kernels, on the GPU if there is one. The truth is the first of
each operator's functions, in f64. A thread here runs them for bridge.c, which is the variant."""

import atexit
import math
import os
import shutil
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as nn

from support import build_c

from .family import FLOATS, Fill, normal, uniform
from .judge import Problem

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
torch.backends.cudnn.allow_tf32 = False


@dataclass
class Operator:
    """Each function takes x, w and, if `in_place`, y. All three have the same shape."""

    name: str
    functions: dict[str, Callable[..., torch.Tensor]]
    shape: tuple[int, ...] = (32, 1024)
    x: Fill = field(default_factory=lambda: normal(0, 2))
    w: Fill = "uniform"
    in_place: bool = False
    flops: int = 0


def attention(x: torch.Tensor, w: torch.Tensor, scale: float = 1 / 8, ahead: int = 0) -> Any:
    """Causal, in separate steps."""
    seen = torch.ones(x.shape[-2], x.shape[-2], device=x.device).tril(ahead).bool()
    return (x @ w.mT * scale).masked_fill(~seen, -math.inf).softmax(-1) @ x.flip(-1)


def stepped(optimiser: Any, gradient: torch.Tensor, weights: torch.Tensor, **options: Any) -> Any:
    weights.grad = gradient
    optimiser([weights], **options).step()
    return weights


def normalised(x: torch.Tensor, correction: int) -> torch.Tensor:
    variance, mean = torch.var_mean(x, -1, correction=correction, keepdim=True)
    return (x - mean) / (variance + 1e-5).sqrt()


def filters(w: torch.Tensor) -> torch.Tensor:
    return w.flatten()[: 32 * 32 * 9].view(32, 32, 3, 3)


OPERATORS = [
    Operator(
        "gelu",
        {
            "right": lambda x, w: nn.gelu(x),
            "right_by_steps": lambda x, w: x * 0.5 * (1 + torch.erf(x / math.sqrt(2))),
            "wrong_silu": lambda x, w: nn.silu(x),
        },
    ),
    Operator("mish", {"right": lambda x, w: nn.mish(x)}),
    Operator("logsigmoid", {"right": lambda x, w: nn.logsigmoid(x)}, x=uniform(-20, 20)),
    Operator(
        "swiglu",
        {"right": lambda x, w: nn.silu(x) * w, "wrong_swapped": lambda x, w: nn.silu(w) * x},
    ),
    Operator(
        "softmax",
        {
            "right": lambda x, w: x.softmax(-1),
            "right_from_logs": lambda x, w: x.float().log_softmax(-1).exp(),
            "wrong_temperature": lambda x, w: (x * 1.02).softmax(-1),
        },
    ),
    Operator("log_softmax", {"right": lambda x, w: x.log_softmax(-1)}, (4, 32000)),
    Operator(
        "layer_norm",
        {
            "right": lambda x, w: nn.layer_norm(x, [32]),
            "right_by_steps": lambda x, w: normalised(x, 0),
            "wrong_bessel": lambda x, w: normalised(x, 1),
        },
        (1024, 32),
    ),
    Operator("rms_norm", {"right": lambda x, w: nn.rms_norm(x, [1024], w[0], 1e-6)}),
    Operator(
        "matmul",
        {"right": lambda x, w: x @ w.T, "wrong_last": lambda x, w: x[:, :-1] @ w[:, :-1].T},
        (64, 2048),
        "uniform",
        flops=2 * 64 * 64 * 2048,
    ),
    Operator(
        "conv2d",
        {
            "right": lambda x, w: nn.conv2d(x, filters(w), padding=1),
            "wrong_padding": lambda x, w: nn.conv2d(nn.pad(x, [1] * 4, "replicate"), filters(w)),
        },
        (1, 32, 24, 24),
    ),
    Operator(
        "attention",
        {
            "right": lambda x, w: nn.scaled_dot_product_attention(x, w, x.flip(-1), is_causal=True),
            "right_by_steps": attention,
            "wrong_sees_ahead": lambda x, w: attention(x, w, ahead=1),
            "wrong_scale": lambda x, w: attention(x, w, scale=1 / 9),
        },
        (1, 2, 256, 64),
        normal(0, 1),
        normal(0, 1),
    ),
    Operator(
        "variance",
        {"right": lambda x, w: x.var(-1), "wrong_biased": lambda x, w: x.var(-1, correction=0)},
        (512, 32),
    ),
    Operator("sum", {"right": lambda x, w: x.sum()}, (1, 1 << 18), "uniform"),
    Operator("spectrum", {"right": lambda x, w: torch.fft.rfft(x + 0.0 * w.float()).real}),
    Operator(
        "sgd",
        {
            "right": lambda x, w, y: stepped(torch.optim.SGD, w, y, lr=0.01),
            "wrong_ascent": lambda x, w, y: stepped(torch.optim.SGD, w, y, lr=0.01, maximize=True),
        },
        in_place=True,
    ),
]


@dataclass
class Job:
    operator: Operator
    function: Callable[..., torch.Tensor]
    dtype: torch.dtype
    is_truth: bool

    def answer(self, question: bytearray) -> torch.Tensor:
        given = torch.frombuffer(question, dtype=self.dtype).view(-1, *self.operator.shape)
        tensors = given.to(DEVICE, torch.float64 if self.is_truth else self.dtype)
        return (
            self.function(*map(torch.clone, tensors)).to("cpu", self.dtype).contiguous().flatten()
        )


def serve(folder: Path, jobs: list[Job]) -> None:
    while True:
        question, answer = (folder / "questions").read_bytes(), b""
        try:
            job = jobs[int.from_bytes(question[:4], "little")]
            answer = job.answer(bytearray(question[4:])).view(torch.uint8).numpy().tobytes()
        except RuntimeError:
            traceback.print_exc()
        (folder / "answers").write_bytes(answer)


def problem(operator: Operator, kind: str, file: Path, jobs: list[Job]) -> Problem:
    count, dtype = math.prod(operator.shape), DTYPES[kind]
    truth = Job(operator, operator.functions["right"], dtype, is_truth=True)
    length = len(truth.answer(bytearray((2 + operator.in_place) * count * dtype.itemsize)))
    given, made = {"i64": count * dtype.itemsize}, {"i64": length * dtype.itemsize}
    variants = {}
    for name, function in {"truth": truth.function, **operator.functions}.items():
        args = [{"i32": len(jobs)}, "x", given, "w", given, "y", made]
        args.append({"i32": int(operator.in_place)})
        step = {"call": "ask_pytorch", "args": args, "returns": "status"}
        variants[name] = {"runs_on": "cpu", "steps": [step]}
        jobs.append(Job(operator, function, dtype, name == "truth"))
    buffers = [
        {"name": "x", "type": kind, "count": count, "role": "in", "fill": operator.x},
        {"name": "w", "type": kind, "count": count, "role": "in", "fill": operator.w},
        {
            "name": "y",
            "type": kind,
            "count": length,
            "role": "inout" if operator.in_place else "out",
        },
    ]
    more = {"flops": operator.flops} if operator.flops else {}
    return Problem(f"torch_{operator.name}_{kind}", file, buffers, {}, variants, more)


def labelled_problems() -> list[Problem]:
    folder = Path(tempfile.mkdtemp(prefix="kgauge-pytorch-"))
    atexit.register(shutil.rmtree, folder)
    for name in ("questions", "answers"):
        os.mkfifo(folder / name)
    file = build_c(Path(__file__).with_name("bridge.c"), f'-DFOLDER="{folder}"')
    jobs: list[Job] = []
    threading.Thread(target=serve, args=(folder, jobs), daemon=True).start()
    return [problem(operator, kind, file, jobs) for operator in OPERATORS for kind in FLOATS]
