"""Tells how wrong a GPU math kernel is, where, why, and whether that changed.

    import torch, ulpscope

    ulpscope.check(lambda x: torch.softmax(x, -1), "softmax", dtype=torch.bfloat16)

This package only starts the `ulpscope` program, which does the judging, and serves operators to it.
"""

from ._api import Options, Snapshot, check, compare, sweep
from ._binary import CouldNotRunError
from ._emulate import emulate
from ._glue.errors import KernelError
from ._results import CheckFailedError, Comparison, Finding, Report

__all__ = [
    "CheckFailedError",
    "Comparison",
    "CouldNotRunError",
    "Finding",
    "KernelError",
    "Options",
    "Report",
    "Snapshot",
    "check",
    "compare",
    "emulate",
    "sweep",
]
