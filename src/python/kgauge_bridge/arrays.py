"""kgauge's buffers as PyTorch's tensors, or as NumPy's or CuPy's arrays."""

import ctypes
import importlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .errors import PluginError

# All three libraries give a type the same name.
TYPE_NAMES = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}


@dataclass
class Buffer:
    name: str
    type: str
    address: int
    size: int  # in bytes
    count: int
    role: str
    has_length: bool = False
    shape: list[int] | None = None
    is_bool: bool = False

    @property
    def dimensions(self) -> list[int]:
        return [self.count] if self.shape is None else self.shape

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.size


def find_type(library: str, buffer: Buffer) -> Any:
    name = "bool" if buffer.is_bool else TYPE_NAMES[buffer.type]
    try:
        if library == "torch":
            return getattr(sys.modules["torch"], name)
        if buffer.type in ("bf16", "f8e4m3", "f8e5m2"):
            return getattr(importlib.import_module("ml_dtypes"), name)
        return name
    except (AttributeError, ImportError):
        remedy = (
            "use a later PyTorch"
            if library == "torch"
            else 'set "arrays": "torch", or install ml_dtypes'
        )
        raise PluginError(f'{library} has no {name} for "{buffer.name}"; {remedy}') from None


def flat_view(library: str, buffer: Buffer, on_gpu: bool) -> Any:
    module = importlib.import_module(library)
    dtype = find_type(library, buffer)
    if not buffer.size:
        place = {"device": "cuda" if on_gpu else "cpu"} if library == "torch" else {}
        return module.empty(0, dtype=dtype, **place)
    if not on_gpu:
        return module.frombuffer(
            (ctypes.c_char * buffer.size).from_address(buffer.address), dtype=dtype
        )
    layout = {
        "shape": (buffer.size,),
        "typestr": "|u1",
        "data": (buffer.address, False),
        "version": 2,
    }
    memory = SimpleNamespace(__cuda_array_interface__=layout)
    if library == "torch":
        return module.as_tensor(memory, device="cuda").view(dtype)
    return module.asarray(memory).view(dtype)


@dataclass
class Returned:
    """An array that a function has returned."""

    array: Any
    library: str
    on_gpu: bool
    address: int
    is_laid_out: bool  # its elements lie in order, as a buffer's do

    @property
    def type_name(self) -> str:
        return str(self.array.dtype).removeprefix("torch.")


def describe(value: Any) -> Returned | None:
    """None unless it is a plain array. A subclass could put its work off until it is read."""
    torch, numpy, cupy = map(sys.modules.get, ("torch", "numpy", "cupy"))
    if torch and type(value) in (torch.Tensor, torch.nn.Parameter):
        if value.layout != torch.strided or value.is_meta:
            return None
        is_laid_out = value.is_contiguous() and not value.is_neg()
        return Returned(value.detach(), "torch", value.is_cuda, value.data_ptr(), is_laid_out)
    if numpy and (type(value) is numpy.ndarray or type(value) in numpy.sctypeDict.values()):
        value = numpy.asarray(value)
        return Returned(value, "numpy", False, value.ctypes.data, value.flags.c_contiguous)
    if cupy and type(value) is cupy.ndarray:
        return Returned(value, "cupy", True, value.data.ptr, value.flags.c_contiguous)
    return None


def flatten(value: Any) -> list[Any]:
    """It runs no method of a container's subclass, which could do the work there, untimed."""
    kind = type(value)
    if issubclass(kind, dict):
        items: Iterable[Any] = dict.values(value)
    elif issubclass(kind, tuple):
        items = tuple.__iter__(value)
    elif issubclass(kind, list):
        items = list.__iter__(value)
    else:
        return [] if value is None else [value]
    return [leaf for item in items for leaf in flatten(item)]


def cuda_of_torch() -> Any:
    """None unless PyTorch has begun to use the GPU."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def list_free_blocks() -> list[tuple[int, int]]:
    """The GPU memory that PyTorch would hand out next, as addresses and sizes."""
    cuda, blocks = cuda_of_torch(), []
    for segment in (
        cuda.memory_snapshot() if cuda and cuda.get_allocator_backend() == "native" else []
    ):
        address = segment["address"]
        for block in segment["blocks"]:
            # A graph's own pool is in use whenever the graph is.
            if block["state"] == "inactive" and not any(segment["segment_pool_id"]):
                blocks.append((address, block["size"]))
            address += block["size"]
    return blocks


def give_back_memory() -> None:
    if cuda := cuda_of_torch():
        cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()
