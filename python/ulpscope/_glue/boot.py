"""Runs as `python -c`, and imports the other modules from a JSON file that the binary holds."""

import importlib
import importlib.abc
import importlib.machinery
import json
import sys
from types import ModuleType

PACKAGE = "ulpscope_glue"


class Embedded(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.sources = {f"{PACKAGE}.{name}": text for name, text in json.load(file).items()}
        self.sources[PACKAGE] = ""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == PACKAGE)

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"<{module.__name__}>", "exec"), vars(module))


if __name__ == "__main__":
    sys.meta_path.insert(0, Embedded(sys.argv.pop()))
    importlib.import_module(f"{PACKAGE}.session").main()
