"""The `ulpscope` program."""

from __future__ import annotations

import functools
import importlib.metadata
import os
import shutil
import sys


class CouldNotRunError(RuntimeError):
    """ulpscope could not judge the operator: an option is wrong, or the operator does not run at all."""


@functools.cache
def program() -> str:
    """The one that was installed with this package, whether or not its environment is active."""
    for distribution in importlib.metadata.distributions(name="ulpscope"):
        for file in distribution.files or ():
            if file.name == "ulpscope":
                return str(file.locate())
    if found := shutil.which("ulpscope"):
        return found
    raise CouldNotRunError("the `ulpscope` program is neither installed with this package nor on PATH")


def environment() -> dict[str, str]:
    return {**os.environ, "ULPSCOPE_PYTHON": sys.executable}
