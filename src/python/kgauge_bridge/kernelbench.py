"""Problems in KernelBench's form: a file with Model, get_inputs() and get_init_inputs().

The problem is run once, to see what its inputs and outputs are. Those become its buffers. Models
stay in training mode, as in KernelBench, with one seed for each launch.
"""

import dataclasses
import importlib
import random
import sys
from typing import Any

from . import arrays
from .arrays import Buffer
from .errors import PluginError
from .plugin import Plugin
from .program import Call, Facts, Program

SEED = 42
TYPES = {name: code for code, name in arrays.TYPE_NAMES.items()} | {"bool": "u8"}
# For f32 it is KernelBench's own. cuDNN rounds to TF32 unless it is told not to.
RELATIVE_TOLERANCES = {"f64": 1e-9, "f32": 1e-4, "f16": 1e-2, "bf16": 2e-2}
TF32_TOLERANCE = 5e-3


def seed_all(torch: Any, seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)


def buffer_for(name: str, tensor: Any, role: str) -> Buffer:
    returned = arrays.describe(tensor)
    if not returned or returned.type_name not in TYPES:
        kind = returned.type_name if returned else type(tensor).__name__
        raise PluginError(f"the problem's {name} is of type {kind}, which a buffer cannot hold")
    shape, is_bool = list(tensor.shape), returned.type_name == "bool"
    return Buffer(
        name, TYPES[returned.type_name], 0, 0, tensor.numel(), role, False, shape, is_bool
    )


class Problem:
    def __init__(self, plugin: Plugin, on_gpu: bool) -> None:
        self.torch = importlib.import_module("torch")
        self.trees = importlib.import_module("torch.utils._pytree")
        self.plugin, self.device = plugin, "cuda" if on_gpu else "cpu"
        self.buffers: dict[str, Buffer] = {}
        self.leaves: list[Any] = []  # of the inputs, with None for each tensor
        self.layout: Any = None
        self.strides: dict[str, tuple[int, ...]] = {}  # of the inputs, with any gaps closed
        self.altered: set[str] = set()  # the inputs that Model changes in place
        self.made: tuple[int, list[Any]] | None = None

    def make_inputs(self, seed: int) -> list[Any]:
        """They are made on the device, unless get_inputs() does something that needs the host."""
        get_inputs = self.plugin.find("get_inputs")
        self.plugin.surroundings.enter()
        try:
            seed_all(self.torch, seed)
            with self.torch.device(self.device):
                inputs = get_inputs()
        except (RuntimeError, TypeError):
            seed_all(self.torch, seed)
            inputs = get_inputs()
        leaves, self.layout = self.trees.tree_flatten(list(inputs))
        return [leaf.to(self.device) if self.torch.is_tensor(leaf) else leaf for leaf in leaves]

    def make_first_inputs(self) -> tuple[list[Any], bool]:
        """Also tells whether all are just as torch.rand() gave them, which the worker can mimic."""
        rand = self.torch.rand
        drawn: dict[int, tuple[Any, Any]] = {}  # each tensor, and its first values

        def noting(*sizes: Any, **options: Any) -> Any:
            tensor = rand(*sizes, **options)
            drawn[id(tensor)] = tensor, tensor.detach().clone()
            return tensor

        self.plugin.surroundings.enter()
        # PyTorch lists the functions that obey a default device once, and must find the real one.
        with self.torch.device(self.device):
            self.torch.empty(0)
        vars(self.torch)["rand"] = noting
        try:
            leaves = self.make_inputs(SEED)
        finally:
            vars(self.torch)["rand"] = rand
        tensors = list(filter(self.torch.is_tensor, leaves))
        draws = [drawn.pop(id(tensor), None) for tensor in tensors]
        return leaves, all(draw and self.torch.equal(*draw) for draw in draws)

    def fill_like_rand(self, tensor: Any) -> dict[str, Any]:
        """torch.rand() never gives 1, and a uniform fill includes its upper end."""
        return {"kind": "uniform", "min": 0, "max": 1 - self.torch.finfo(tensor.dtype).eps / 2}

    def build(self, model_class: Any, program: Program | None = None) -> Any:
        """On the host and from one seed, so that the same layers get the same weights."""
        self.plugin.surroundings.enter()
        seed_all(self.torch, SEED)
        arguments = self.plugin.find("get_init_inputs")()
        (program or self.plugin).surroundings.enter()
        seed_all(self.torch, SEED)
        return model_class(*arguments).to(self.device)

    def tolerance(self, model: Any, buffer: Buffer) -> dict[str, float] | None:
        layers = self.torch.nn.modules.conv._ConvNd, self.torch.nn.RNNBase
        uses_tf32 = self.device == "cuda" and any(
            isinstance(part, layers) for part in model.modules()
        )
        relative = RELATIVE_TOLERANCES.get(buffer.type)
        return {"relative": max(relative, TF32_TOLERANCE * uses_tf32)} if relative else None

    def describe(self) -> dict[str, Any]:
        """Gives the buffers as a manifest has them, and whether write_input() must fill them."""
        leaves, is_plain = self.make_first_inputs()
        tensors = {f"input{i}": leaf for i, leaf in enumerate(leaves) if self.torch.is_tensor(leaf)}
        versions = {name: tensor._version for name, tensor in tensors.items()}
        model = self.build(self.plugin.find("Model"))
        with self.torch.no_grad():
            outputs = arrays.flatten(model(*self.trees.tree_unflatten(leaves, self.layout)))
        if not outputs:
            raise PluginError("the problem's Model returns no tensor")
        self.leaves = [None if self.torch.is_tensor(leaf) else leaf for leaf in leaves]
        for name, tensor in tensors.items():
            self.buffers[name] = buffer_for(name, tensor, "in")
            self.strides[name] = self.torch.empty_like(tensor, device="meta").stride()
        self.altered = {name for name in tensors if tensors[name]._version != versions[name]}
        for index, output in enumerate(outputs):
            self.buffers[f"output{index}"] = buffer_for(f"output{index}", output, "out")
        specs = [
            {"name": buffer.name, "type": buffer.type, "count": buffer.count, "role": buffer.role}
            | (
                {"fill": self.fill_like_rand(tensors[buffer.name]) if is_plain else None}
                if buffer.role == "in"
                else {"tolerance": self.tolerance(model, buffer)}
            )
            for buffer in self.buffers.values()
        ]
        return {"buffers": specs, "makes_inputs": not is_plain}

    def write_input(self, name: str, seed: int, address: int, size: int) -> None:
        """Into the host's memory. One call of get_inputs() serves all the inputs of a seed."""
        if not self.made or self.made[0] != seed:
            self.made = seed, self.make_inputs(seed)
        tensor = self.made[1][int(name.removeprefix("input"))]
        buffer = dataclasses.replace(self.buffers[name], address=address, size=size)
        if list(tensor.shape) != buffer.shape:
            raise PluginError(f"get_inputs() gives {name} another shape with each seed")
        flat = arrays.flat_view("torch", buffer, False)
        flat.as_strided(tensor.shape, self.strides[name])[...] = tensor.detach()
        if name == [*self.strides][-1]:
            self.made = None


class ModelProgram(Program):
    """Its one call names a class, which takes all the inputs and returns all the outputs."""

    def __init__(
        self, plugin: Plugin, facts: Facts, buffers: list[Buffer], problem: Problem
    ) -> None:
        super().__init__(
            plugin, dataclasses.replace(facts, library="torch", is_reference=False), buffers
        )
        self.problem = problem
        for name, own in problem.buffers.items():
            self.buffers[name].shape, self.buffers[name].is_bool = own.shape, own.is_bool

    def view(self, buffer: Buffer) -> Any:
        """Only outputs are compared, so a solution may alter such an input or leave it."""
        tensor = super().view(buffer)
        if buffer.name in self.problem.strides:
            tensor = tensor.as_strided(tensor.shape, self.problem.strides[buffer.name])
        return tensor.clone() if buffer.name in self.problem.altered else tensor

    def make_inputs(self) -> list[Any]:
        torch = self.problem.torch
        torch.default_generator.manual_seed(SEED)
        if self.facts.on_gpu:
            torch.cuda.manual_seed(SEED)
        buffers = (self.buffers.get(f"input{i}") for i in range(len(self.problem.leaves)))
        leaves = [
            self.view(buffer) if buffer else leaf
            for buffer, leaf in zip(buffers, self.problem.leaves, strict=True)
        ]
        return list(self.problem.trees.tree_unflatten(leaves, self.problem.layout))

    def bind(self, name: str, args: list[dict[str, Any]], returns: list[str], role: str) -> int:
        if role != "step":
            return super().bind(name, args, returns, role)
        model = self.problem.build(self.plugin.find(name), self)
        self.problem.torch.set_grad_enabled(False)
        outputs = [buffer for buffer in self.buffers.values() if buffer.role == "out"]
        self.calls.append(Call(name, model, self.make_inputs, {}, outputs, role))
        return len(self.calls) - 1
