"""The labelled kernels in kernels.cu."""

from pathlib import Path
from typing import Any

from support import build_cuda

from .family import FLOATS, normal, uniform
from .judge import Problem

SOURCE = Path(__file__).with_name("kernels.cu")
ELEMENTWISE = {"x": {"count": "r * c"}, "y": {"count": "r * c"}}
PRODUCT = {"x": {"count": "r * c"}, "w": {"count": "r * c"}, "y": {"count": "r * r"}}

# kernel: its variants in the order of `how`, its types, r and c, its grid, and its buffers
KERNELS: dict[str, tuple[str, tuple[str, ...], tuple[int, int], str, dict[str, Any]]] = {
    "silu": (
        "right_fast right_native wrong_hard wrong_block_edge",
        FLOATS,
        (1, 1 << 18),
        "c / 256",
        ELEMENTWISE | {"x": {"count": "c", "fill": normal(0, 2)}},
    ),
    "softmax": ("right_fast wrong_unset_slots wrong_tail", FLOATS, (256, 1100), "r", ELEMENTWISE),
    "rmsnorm": (
        "right_fast wrong_epsilon wrong_weights",
        FLOATS,
        (128, 4096),
        "r",
        ELEMENTWISE | {"x": {"count": "r * c", "fill": normal(0, 0.01)}, "w": {"count": "c"}},
    ),
    "product": (
        "right_tiled wrong_remainder wrong_stale_tile wrong_narrow_sum",
        FLOATS,
        (256, 4099),
        "r * r / 256",
        PRODUCT,
    ),
    "tensor_product": (
        "right_wmma wrong_narrow_result",
        ("f16",),
        (256, 4096),
        "r * r / 256",
        PRODUCT | {"y": {"count": "r * r", "type": "f32"}},
    ),
    "total": (
        "right_atomic right_blocks wrong_race wrong_last_block",
        ("f32",),
        (1, 1 << 18),
        "c / 256",
        {"x": {"count": "c"}, "y": {"count": 1}},
    ),
    "blur": ("right_halo wrong_halo wrong_dynamic_halo", FLOATS, (1, 4096), "c / 256", ELEMENTWISE),
    "adam": (
        "right_fast wrong_uncorrected wrong_idle",
        FLOATS,
        (1000, 1 << 18),
        "c / 256",
        {
            "x": {"count": "c"},
            "w": {"count": "c", "fill": uniform(0.1, 1)},
            "y": {"count": "c", "role": "inout", "fill": normal(0, 0.05)},
        },
    ),
    "append": (
        "right_backwards wrong_first_lane",
        ("i32",),
        (1, 1 << 18),
        "c / 256",
        {
            "x": {"count": "c"},
            "w": {"count": 1, "role": "out"},
            "y": {"count": "c", "length": "w", "order": "any"},
        },
    ),
}
CLEARED_FIRST = {"total": "y", "append": "w"}


def problem(kernel: str, kind: str, file: Path) -> Problem:
    names, _, (r, c), grid, given = KERNELS[kernel]
    buffers = [
        {"name": name, "type": kind, "role": "out" if name == "y" else "in", **rest}
        for name, rest in given.items()
    ]
    args = [name if name in given else None for name in "xwy"] + [{"i32": "r"}, {"i32": "c"}]
    args.append({"i32": FLOATS.index(kind) if kind in FLOATS else 0})
    clear = [{"memset": CLEARED_FIRST[kernel]}] if kernel in CLEARED_FIRST else []
    launch = {"launch": kernel, "grid": grid, "block": 256, "shared_bytes": 2048}
    variants = {
        name: {"steps": [*clear, {**launch, "args": [*args, {"i32": how}]}]}
        for how, name in enumerate(["truth", *names.split()])
    }
    more = {"flops": "2 * r * r * c"} if kernel.endswith("product") else {}
    return Problem(f"gpu_{kernel}_{kind}", file, buffers, {"r": r, "c": c}, variants, more)


def labelled_problems() -> list[Problem]:
    file = build_cuda(SOURCE, "cubin")
    return [problem(kernel, kind, file) for kernel, row in KERNELS.items() for kind in row[1]]
