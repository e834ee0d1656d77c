"""A user's Python file, imported."""

import importlib.machinery
import importlib.util
import operator
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import PluginError
from .surroundings import Surroundings, leave


class Plugin:
    """The file is a module in a package of its own, so two versions of it can be loaded."""

    def __init__(self, folder: str, filename: str) -> None:
        self.filename = filename
        names = {path.name.removesuffix(".py") for path in Path(folder).rglob("*")}
        self.surroundings = Surroundings(folder, names, {0: folder})
        package = ModuleType(f"kgauge_plugin_{os.path.basename(folder)}")
        package.__path__ = [folder]
        name = package.__name__ + "." + re.sub(r"\W", "_", os.path.splitext(filename)[0])
        path = os.path.join(folder, filename)
        loader = importlib.machinery.SourceFileLoader(name, path)
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        self.module = importlib.util.module_from_spec(spec)
        sys.modules.update({package.__name__: package, name: self.module})
        sys.argv = [filename]
        importlib.invalidate_caches()
        self.surroundings.enter()
        try:
            loader.exec_module(self.module)
        finally:
            leave()

    def find(self, name: str) -> Callable[..., Any]:
        """The name may have dots, as one in a module that the file imports has."""
        try:
            found: Callable[..., Any] = operator.attrgetter(name)(self.module)
        except AttributeError:
            own = [
                known
                for known, value in vars(self.module).items()
                if getattr(value, "__module__", None) == self.module.__name__
            ]
            defined = ", ".join(own[:20]) or "none"
            raise PluginError(f"{self.filename} has no {name}; it defines {defined}") from None
        if not callable(found):
            raise PluginError(f"{name} in {self.filename} is not a function")
        return found
