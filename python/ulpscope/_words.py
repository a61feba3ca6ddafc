"""Python's values as the words of a command line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from ._glue.tensors import FORMATS

FORMAT_OPTIONS = {"dtype", "out_dtype", "compute"}
# These flags take a value, and other switches are only there or not.
VALUED_SWITCHES = {"zero_sign", "flush_inputs", "flush_outputs"}
# These take ranges, for which a pair of numbers may stand.
RANGE_OPTIONS = {"range", "domain", "dim"}


def format_name(dtype: Any) -> str:
    """ulpscope's name for a type of PyTorch, NumPy or JAX."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    names = {own: short for short, (own, _) in FORMATS.items()} | {"float4_e2m1fn_x2": "e2m1", "float": "f64"}
    return names.get(name, name)


def toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {toml(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def texts(option: str, value: Any) -> list[str]:
    if option in FORMAT_OPTIONS:
        return [format_name(value)]
    if option in RANGE_OPTIONS and isinstance(value, tuple) and not isinstance(value[0], str | tuple):
        return ["..".join(map(str, value))]
    if option in RANGE_OPTIONS and isinstance(value, Mapping):
        return [f"{name}={text}" for name, own in value.items() for text in texts(option, own)]
    if isinstance(value, list | tuple):
        return [text for own in value for text in texts(option, own)]
    return [toml(value) if isinstance(value, Mapping | bool) else str(value)]


def flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for option, value in options.items():
        flag = "--" + option.replace("_", "-")
        if isinstance(value, bool) and option not in VALUED_SWITCHES:
            words += [flag] * value
        elif value is not None:
            words += [f"{flag}={text}" for text in texts(option, value)]
    return words


def name_of(operator: Any) -> tuple[str, bool]:
    """What results call a callable, and whether a command line can find it by that name."""
    name = getattr(operator, "__name__", None) or type(operator).__name__
    home = getattr(operator, "__module__", None) or ""
    # A library's functions are defined in private modules, and known by public ones.
    for module in ("torch", "torch.special", "torch.nn.functional", "numpy", "scipy.special", "jax.nn", home):
        for own in (name, name.removeprefix("special_")):
            if module in sys.modules and vars(sys.modules[module]).get(own) is operator:
                file = getattr(sys.modules[module], "__file__", None)
                if module != home or "." in module or (file and "-packages" in file):
                    return f"{module}.{own}", True
                if file and module != "__main__":
                    return f"{os.path.relpath(file)}:{own}", True
    return name, False
