"""Changes to other modules that can be undone."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any


def patch(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        undo.callback(delattr, owner, name)
    setattr(owner, name, value)
