"""Finds the callable that an operator's text names, and what it is made of."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib
import os
import re
import sys
import sysconfig
import types
from collections.abc import Iterable
from typing import Any

from .arrays import LIBRARIES, Arrays
from .errors import UsageError

ALIASES = {"np": "numpy", "jnp": "jax.numpy", "cp": "cupy", "F": "torch.nn.functional"}

# A callable, and the names that it saw.
Found = tuple[Any, dict[str, Any]]


def homes_of(values: Iterable[Any]) -> set[str]:
    """The packages that these modules, functions and objects come from."""
    homes = set()
    for value in values:
        named = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", "")
        homes |= {str(home).partition(".")[0] for home in (named, type(value).__module__)}
    return homes


def named_by(operator: Any) -> list[Any]:
    """The operator, and the globals and enclosed values that its code names."""
    code = getattr(operator, "__code__", None)
    named = [getattr(operator, "__globals__", {}).get(name) for name in (code.co_names if code else ())]
    for cell in getattr(operator, "__closure__", None) or ():
        with contextlib.suppress(ValueError):
            named.append(cell.cell_contents)
    return [operator, *named]


def likely_libraries(operator: Any, namespace: dict[str, Any]) -> list[type[Arrays]]:
    """The libraries that the operator names, then those that its file names, then those it loaded."""
    tiers = homes_of(named_by(operator)), homes_of(namespace.values())
    packages = [package for homes in tiers for package in LIBRARIES if package in homes]
    if not packages and namespace:
        packages = [package for package in LIBRARIES if package in sys.modules]
    if "numba" in packages:
        # numba compiles for the CPU too.
        packages = [package for package in packages if package != "numba" or "numba.cuda" in sys.modules]
        packages.append("numpy")
    return list(dict.fromkeys(LIBRARIES[package] for package in packages)) or [Arrays]


def source_files(operator: Any, namespace: dict[str, Any]) -> list[str]:
    """The files whose change may change the results: the user's own, and the packages that they name."""
    named = homes_of([*named_by(operator), *namespace.values()]) - set(sys.stdlib_module_names)
    standard = sysconfig.get_path("stdlib") + os.sep
    files = set()
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        package = name.partition(".")[0]
        if not isinstance(file, str) or not os.path.isfile(file):
            continue
        if package in LIBRARIES:
            # These load modules as they go, so their versions stand for them.
            is_wanted = name == package or name in (f"{package}.version", f"{package}._version")
        elif {"site-packages", "dist-packages"} & set(file.split(os.sep)):
            is_wanted = package in named
        else:
            is_wanted = not file.startswith(standard)
        if is_wanted:
            files.add(file)
    return sorted(files)


def import_file(path: str) -> types.ModuleType:
    """Runs a file once, as a module, and leaves no __pycache__ beside it."""
    path = os.path.abspath(path)
    name = "ulpscope_" + re.sub(r"\W", "_", os.path.basename(path).removesuffix(".py"))
    if name not in sys.modules:
        module = types.ModuleType(name)
        module.__file__ = path
        sys.path.insert(0, os.path.dirname(path))
        sys.modules[name] = module
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def evaluate(text: str) -> Found:
    """The value of `EXPRESSION`, `FILE.py:EXPRESSION` or `MODULE:EXPRESSION`."""
    namespace: dict[str, Any] = {}
    if match := re.fullmatch(r"(?!lambda\b)([^:]+\.py|[\w.]+):(.*)", text):
        home, text = match.groups()
        namespace |= vars(import_file(home) if home.endswith(".py") else importlib.import_module(home))
    elif text.endswith(".py"):
        raise UsageError(f"name the callable too: {text}:NAME")
    tree = ast.parse(text.strip(), "<operator>", "eval")
    nodes = list(ast.walk(tree))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)} | set(vars(builtins))
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    roots = {node.id for node in nodes if isinstance(node, ast.Name)} - bound - set(namespace)
    for root in roots:
        try:
            namespace[root] = importlib.import_module(ALIASES.get(root, root))
        except ModuleNotFoundError as error:
            raise UsageError(f"`{root}` is not defined, and {sys.executable} says: {error}") from None
    # A package need not import its own submodules.
    for node in reversed(nodes):
        path = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else []
        if path and path[0] in roots and all(part.isidentifier() for part in path):
            try:
                eval(".".join(path), namespace)
            except AttributeError:
                with contextlib.suppress(ModuleNotFoundError):
                    importlib.import_module(".".join([namespace[path[0]].__name__, *path[1:]]))
    operator = eval(compile(tree, "<operator>", "eval"), dict(namespace))
    if not callable(operator):
        raise UsageError(f"`{text}` is not callable: it is of type {type(operator).__name__}")
    return operator, namespace
