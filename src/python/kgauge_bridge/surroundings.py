"""Keeps what one plugin does to the interpreter from reaching its rivals and the reference.

All of a run's variants share one interpreter. Each has its own local modules, PyTorch settings and
operators, and patches to libraries. Those are swapped when another variant's turn comes.
"""

import contextlib
import operator
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from .errors import PLUGINS

# The older names for TF32 come first, since setting one changes the newer ones.
BACKEND_SETTINGS = (
    "cudnn.allow_tf32",
    "cudnn.benchmark",
    "cudnn.deterministic",
    "cudnn.enabled",
    "mkldnn.enabled",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    "fp32_precision",
    "cuda.matmul.fp32_precision",
    "cudnn.conv.fp32_precision",
    "cudnn.rnn.fp32_precision",
)
WATCHED = (
    "time",
    "numpy",
    "numpy.linalg",
    "torch",
    "torch:Tensor",
    "torch.fft",
    "torch.linalg",
    "torch.special",
    "torch.nn",
    "torch.nn.functional",
    "torch.cuda",
    "torch.cuda:Event",
    "triton.testing",
)
CUSTOM_OPS = "torch._library.custom_ops"  # from PyTorch 2.4 on
ABSENT = object()

Setting = tuple[Callable[[], Any], Callable[[Any], Any]]
settings: list[Setting] = []
libraries: dict[str, tuple[Any, dict[str, Any]]] = {}  # each, and what it held at first


def backend_setting(torch: Any, path: str) -> Setting:
    owner_path, _, name = f"backends.{path}".rpartition(".")
    owner = operator.attrgetter(owner_path)
    return lambda: getattr(owner(torch), name), lambda value: setattr(owner(torch), name, value)


def autocast_setting(torch: Any, device: str, what: str, getter: str) -> Setting:
    return (
        lambda: getattr(torch, getter)(device),
        lambda value: getattr(torch, f"set_autocast_{what}")(device, value),
    )


def list_settings(torch: Any) -> list[Setting]:
    cuda = vars(torch.backends.cuda)
    return [
        *(
            autocast_setting(torch, device, *names)
            for device in ("cpu", "cuda")
            for names in (("enabled", "is_autocast_enabled"), ("dtype", "get_autocast_dtype"))
        ),
        *(
            (cuda[f"{kind}_sdp_enabled"], cuda[f"enable_{kind}_sdp"])
            for kind in ("flash", "mem_efficient", "math", "cudnn")
            if f"enable_{kind}_sdp" in cuda
        ),
        (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms),
        (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
        *(backend_setting(torch, path) for path in BACKEND_SETTINGS),
        (torch.get_default_dtype, torch.set_default_dtype),
        (torch.is_grad_enabled, torch.set_grad_enabled),
        (torch.get_num_threads, torch.set_num_threads),
        (
            lambda: torch.get_default_device().type,
            lambda kind: torch.set_default_device(None if kind == "cpu" else kind),
        ),
    ]


def read(getter: Callable[[], Any]) -> Any:
    """A version of PyTorch may lack a setting, or refuse to give it under its older name."""
    with contextlib.suppress(AttributeError, RuntimeError, TypeError):
        return getter()
    return ABSENT


def give_name(name: str, definition: Any) -> None:
    """Makes a name such as "my::add" mean this custom operator."""
    namespace, _, rest = name.partition("::")
    sys.modules[CUSTOM_OPS].OPDEFS[name] = definition
    packet = definition._opoverload.overloadpacket
    setattr(getattr(sys.modules["torch"].ops, namespace), rest.partition(".")[0], packet)


def separate_operators() -> None:
    """A second custom operator of one name would replace the first, and both sides of a gate would
    run it. So it is registered in a namespace of its own, and has the name only in its turn."""
    if CUSTOM_OPS not in sys.modules:
        return
    custom_ops = sys.modules[CUSTOM_OPS]
    define = custom_ops.CustomOpDef.__init__

    def define_apart(definition: Any, namespace: str, name: str, *rest: Any, **more: Any) -> None:
        own, full_name = Turn.current, f"{namespace}::{name}"
        suffix = f"_{id(own):x}" if own and full_name in custom_ops.OPDEFS else ""
        define(definition, namespace + suffix, name, *rest, **more)
        if own:
            own.operators[full_name] = definition
            give_name(full_name, definition)

    custom_ops.CustomOpDef.__init__ = define_apart


def note_libraries() -> None:
    """Call it once they are imported, and before any plugin is."""
    for name in WATCHED:
        module, _, member = name.partition(":")
        if module in sys.modules:
            owner = getattr(sys.modules[module], member) if member else sys.modules[module]
            libraries[name.replace(":", ".")] = owner, dict(vars(owner))
    if "torch" in sys.modules:
        settings.extend(list_settings(sys.modules["torch"]))
        separate_operators()
        for member in vars(sys.modules["torch.nn"]).values():
            for layer in member.__mro__[:-1] if isinstance(member, type) else ():
                libraries[f"torch.nn.{layer.__name__}"] = layer, dict(vars(layer))


def is_patch(library: str, name: str, value: Any, original: Any) -> bool:
    """A library wraps some of its own functions, and keeps state beside them."""
    if getattr(getattr(value, "__code__", None), "co_filename", "").startswith(PLUGINS):
        return True
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    keeps_name = getattr(value, "__name__", None) == getattr(original, "__name__", "")
    is_own = package == library.partition(".")[0] and (keeps_name or name.startswith("_"))
    return callable(original) and not is_own


def find_patches() -> dict[tuple[str, str], Any]:
    return {
        (library, name): value
        for library, (owner, original) in libraries.items()
        for name, value in list(vars(owner).items())
        if value is not original.get(name) and is_patch(library, name, value, original.get(name))
    }


@dataclass(eq=False)
class Surroundings:
    folder: str
    local_names: set[str]  # of the modules and packages in it, at any depth
    places: dict[int, str]  # its entries in sys.path, by their index there
    modules: dict[str, ModuleType] = field(default_factory=dict)
    patches: dict[tuple[str, str], Any] = field(default_factory=dict)
    operators: dict[str, Any] = field(default_factory=dict)
    values: list[Any] = field(default_factory=list)  # of `settings`

    def enter(self) -> None:
        if Turn.current is self:
            return
        leave()
        Turn.current = self
        Turn.first_values = Turn.first_values or [read(getter) for getter, _ in settings]
        for index, place in self.places.items():
            sys.path.insert(index, place)
        os.chdir(self.folder)
        sys.modules.update(self.modules)
        for (library, name), value in self.patches.items():
            setattr(libraries[library][0], name, value)
        for name, definition in self.operators.items():
            give_name(name, definition)
        for (getter, setter), value in zip(settings, self.values or Turn.first_values, strict=True):
            if value is not ABSENT and read(getter) != value:
                setter(value)


class Turn:
    current: Surroundings | None = None
    first_values: list[Any] = []  # noqa: RUF012


def lies_in(path: str, folder: str) -> bool:
    """A relative path starts from the folder, which is the working one in its plugin's turn."""
    return f"{os.path.normpath(os.path.join(folder, path))}/".startswith(f"{folder}/")


def is_local(module: ModuleType, folder: str) -> bool:
    places = [vars(module).get("__file__") or "", *vars(module).get("__path__", [])]
    return any(place.startswith(folder + "/") for place in places)


def leave() -> None:
    own, Turn.current = Turn.current, None
    if not own:
        return
    own.values = [read(getter) for getter, _ in settings]
    own.patches = find_patches()
    for library, name in own.patches:
        owner, original = libraries[library]
        if name in original:
            setattr(owner, name, original[name])
        else:
            delattr(owner, name)
    names = [name for name in sys.modules if name.partition(".")[0] in own.local_names]
    for name in [name for name in names if is_local(sys.modules[name], own.folder)]:
        own.modules[name] = sys.modules.pop(name)
    own.places = {
        index: place
        for index, place in enumerate(sys.path)
        if isinstance(place, str) and lies_in(place, own.folder)  # importing ignores the others
    }
    for index, place in reversed(own.places.items()):
        del sys.path[index]
        if not os.path.isabs(place):
            sys.path_importer_cache.pop(place, None)
