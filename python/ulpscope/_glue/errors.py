"""What can go wrong with an operator, and how that is told."""

from __future__ import annotations

import dis
import traceback
from types import FrameType

# Packages whose own exceptions and device queries are not the user's.
FRAMEWORKS = {"torch", "triton", "jax", "jaxlib", "cupy", "numba", "numpy"}


class UsageError(Exception):
    """A problem that needs no traceback to be understood."""


class ResultError(UsageError):
    """The operator ran, but returned something other than it should."""


class KernelError(RuntimeError):
    """A launch on the CPU device went wrong: a race, a stray access, or code that it cannot run."""


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_glue(frame: FrameType) -> bool:
    return module_of(frame).startswith(f"{__package__}.")


def is_users(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] not in FRAMEWORKS and not is_glue(frame)


def is_deliberate(error: BaseException) -> bool:
    """Whether the user's own `raise` or `assert` made the error, or a kernel is too large for the GPU."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if type(error).__name__ == "OutOfResources":
        return True
    if last is None or not is_users(last.tb_frame):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def explain(error: BaseException) -> str:
    """Prints the part of a traceback that is the user's, and returns one line about it."""
    if isinstance(error, UsageError):
        return " ".join(str(error).split())
    frames = error.__traceback__
    while frames and is_glue(frames.tb_frame):
        frames = frames.tb_next
    if frames:
        traceback.print_exception(type(error), error, frames)
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]
