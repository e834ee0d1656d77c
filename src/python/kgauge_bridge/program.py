"""A Python variant at one point. The worker calls each method, and times only `run`."""

import dataclasses
import gc
import importlib
import inspect
import math
import re
from collections.abc import Callable
from typing import Any

from . import arrays, surroundings
from .arrays import Buffer, Returned
from .errors import PluginError
from .plugin import Plugin


@dataclasses.dataclass
class Call:
    name: str
    function: Callable[..., Any]
    make_arguments: Callable[[], list[Any]]
    keywords: dict[str, int]
    returns: list[Buffer]
    role: str  # step, setup or teardown
    arguments: list[Any] = dataclasses.field(default_factory=list)
    has_run: bool = False


@dataclasses.dataclass
class Facts:
    """What the worker says of a program."""

    on_gpu: bool
    library: str
    stream: int
    params: dict[str, int]  # the variant's
    sizes: dict[str, int]  # the problem's
    steps_text: str  # the manifest's words that may use the variant's parameters
    is_reference: bool


class Program:
    def __init__(self, plugin: Plugin, facts: Facts, buffers: list[Buffer]) -> None:
        self.plugin, self.facts = plugin, facts
        self.surroundings = dataclasses.replace(plugin.surroundings)
        self.buffers = {buffer.name: buffer for buffer in buffers}
        self.views: dict[tuple[str, str], Any] = {}
        self.calls: list[Call] = []
        self.state: Any = None
        self.result: tuple[Call, Any] | None = None
        self.warnings: dict[str, tuple[str, str]] = {}
        values = re.sub(r'"\w+"\s*:', "", facts.steps_text)  # less keys, such as "call"
        self.unused = {name for name in facts.params if not re.search(rf"\b{name}\b", values)}
        self.surroundings.enter()
        library = importlib.import_module(facts.library)
        if facts.on_gpu and facts.library == "torch" and not library.cuda.is_available():
            raise PluginError(
                f"PyTorch {library.__version__} cannot use this GPU; install a build for its driver"
            )

    def flat(self, buffer: Buffer, library: str) -> Any:
        if (buffer.name, library) not in self.views:
            self.views[buffer.name, library] = arrays.flat_view(library, buffer, self.facts.on_gpu)
        return self.views[buffer.name, library]

    def view(self, buffer: Buffer) -> Any:
        """A new one each time, since a function may change its shape, or know it again."""
        return self.flat(buffer, self.facts.library).reshape(buffer.dimensions)

    def make_argument(self, argument: dict[str, Any]) -> Any:
        match argument:
            case {"buffer": name, "offset": offset}:
                return self.flat(self.buffers[name], self.facts.library)[offset:]
            case {"buffer": name}:
                return self.view(self.buffers[name])
            case {"int": text}:
                return int(text)
            case {"float": text}:
                return float(text)
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case {"struct": members}:
                return tuple(map(self.make_argument, members))
            case {"stream": _}:
                return importlib.import_module(self.facts.library).cuda.ExternalStream(
                    self.facts.stream
                )
            case {"state": _}:
                return self.state
        return None

    def choose_keywords(
        self, name: str, function: Callable[..., Any], given: int
    ) -> dict[str, int]:
        """A variant's parameter goes wherever it is accepted, and a problem's where needed."""
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):  # a built-in function has none
            return {}
        try:
            filled = signature.bind_partial(*range(given)).arguments
            named = [
                p
                for p in signature.parameters.values()
                if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            ]
            takes_any = any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())
            accepted = {p.name for p in named} | (self.facts.params.keys() if takes_any else set())
            needed = {p.name for p in named if p.default is p.empty}
            keywords = {key: value for key, value in self.facts.sizes.items() if key in needed}
            keywords |= {key: value for key, value in self.facts.params.items() if key in accepted}
            keywords = {key: value for key, value in keywords.items() if key not in filled}
            signature.bind(*range(given), **keywords)
        except TypeError as error:
            raise PluginError(
                f'{name}{signature} does not fit its {given} "args": {error}'
            ) from None
        self.unused -= keywords.keys()
        return keywords

    def bind(self, name: str, args: list[dict[str, Any]], returns: list[str], role: str) -> int:
        """Gives the call's number. Setup returns the state, and so is not given it."""
        self.surroundings.enter()
        function = self.plugin.find(name)
        args = [argument for argument in args if role != "setup" or "state" not in argument]
        keywords = self.choose_keywords(name, function, len(args))
        outputs = [self.buffers[output] for output in returns]
        self.calls.append(
            Call(
                name, function, lambda: list(map(self.make_argument, args)), keywords, outputs, role
            )
        )
        return len(self.calls) - 1

    def check_params(self) -> None:
        """A sweep over a parameter that reaches nothing would rank one kernel against itself."""
        if self.unused:
            name = min(self.unused)
            raise PluginError(
                f'nothing takes the parameter "{name}"; '
                f"add an argument of that name to {self.calls[0].name}"
            )

    def prepare(self) -> None:
        self.surroundings.enter()
        self.result = None
        for call in self.calls:
            if call.role == "step":
                call.arguments = call.make_arguments()

    def run(self, number: int) -> None:
        call = self.calls[number]
        if call.role != "step":
            self.surroundings.enter()
            self.state = call.function(*call.make_arguments(), **call.keywords)
            return
        result = call.function(*call.arguments, **call.keywords)
        if call.returns:
            self.result = call, result
        elif not call.has_run:
            call.has_run = True
            self.warn_if_ignored(call, result)

    def warn_if_ignored(self, call: Call, result: Any) -> None:
        found = filter(None, map(arrays.describe, arrays.flatten(result)))
        if not all(map(self.owner_of, found)):
            self.warnings["ignored_return"] = (
                f"{call.name} returned an array, which nothing reads",
                'if that is an output, name it in the step\'s "returns"',
            )

    def collect(self) -> None:
        """Copies what the last launch returned into the outputs. Its work has ended."""
        if not self.result:
            return
        self.surroundings.enter()
        call, values = self.result[0], arrays.flatten(self.result[1])
        if len(values) != len(call.returns):
            names = ", ".join(buffer.name for buffer in call.returns)
            raise PluginError(
                f"{call.name} returned {len(values)} values, "
                f"and must return {len(call.returns)}: {names}"
            )
        for value, buffer in zip(values, call.returns, strict=True):
            self.copy(f'{call.name} returned, for "{buffer.name}",', value, buffer)
        self.result = None  # not before, since freeing it may run the plugin's code

    def owner_of(self, returned: Returned) -> Buffer | None:
        return next(
            (buffer for buffer in self.buffers.values() if buffer.holds(returned.address)), None
        )

    def check_fit(self, subject: str, returned: Returned, buffer: Buffer) -> None:
        """A reference may be more precise than the buffer, as one in NumPy often is."""
        wanted, shape = arrays.TYPE_NAMES[buffer.type], list(returned.array.shape)
        is_wider = (
            self.facts.is_reference
            and "float" in wanted
            and returned.type_name in ("float32", "float64")
        )
        if returned.on_gpu != self.facts.on_gpu:
            raise PluginError(
                f"{subject} an array on the {'GPU' if returned.on_gpu else 'host'}, "
                "where this variant does not run"
            )
        if wanted != returned.type_name.replace("bool", "uint8") and not is_wider:
            raise PluginError(
                f"{subject} an array of type {returned.type_name}, and that buffer is {buffer.type}"
            )
        count = math.prod(shape)
        if buffer.has_length:
            fits = count <= buffer.count
        else:
            fits = count == buffer.count and (not shape or buffer.shape in (None, shape))
        if not fits:
            raise PluginError(
                f"{subject} an array of shape {shape}, and that buffer's is {buffer.dimensions}"
            )

    def copy(self, subject: str, value: Any, buffer: Buffer) -> None:
        if buffer.count == 1 and (
            type(value) is int or (type(value) is float and "f" in buffer.type)
        ):
            self.flat(buffer, self.facts.library)[:] = value
            return
        returned = arrays.describe(value)
        if not returned:
            raise PluginError(
                f"{subject} a {type(value).__name__}; it must be a plain, dense tensor or array, "
                "since any other could do its work later, when it is read"
            )
        self.check_fit(subject, returned, buffer)
        owner = self.owner_of(returned)
        if not returned.is_laid_out or (owner and owner is not buffer):
            self.warnings["returns_view"] = (
                f"{subject} a view or an array with strides of its own; "
                "copying that into order is not timed",
                "return a new, contiguous array, if its rivals write one",
            )
        elif returned.address == buffer.address:
            return
        shape = returned.array.shape
        self.flat(buffer, returned.library)[: math.prod(shape)].reshape(shape)[...] = returned.array

    def report(self) -> list[list[str]]:
        """Its warnings, each as a code, a message and a remedy."""
        surroundings.leave()
        if names := ", ".join(".".join(patch) for patch in self.surroundings.patches):
            self.warnings["patches_library"] = (
                f"it replaces {names}; that reaches neither kgauge's clocks nor the reference",
                "see whether the plugin is meant to do that",
            )
        return [[code, *words] for code, words in self.warnings.items()]

    def close(self) -> None:
        self.calls, self.views, self.state, self.result = [], {}, None, None
        gc.collect()
        arrays.give_back_memory()
