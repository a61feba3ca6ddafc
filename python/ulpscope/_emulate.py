"""Runs any Triton code on the CPU device."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ._binary import program
from ._glue.channel import Channel
from ._glue.triton_hooks import Choices, choose_configurations, poison_empty_tensors

# The emulations that are under way.
ACTIVE: list[Channel] = []


@contextmanager
def emulate(*, config: int = 0) -> Iterator[None]:
    """Within this, PyTorch seems to have an H100, and Triton's launches run on the CPU device.

    A launch with a race or a stray access raises `KernelError`. An autotuned kernel runs its configuration
    number `config`. PyTorch's own functions run its CPU code.
    """
    from ._glue import torch_cuda, triton_driver

    with ExitStack() as undo:
        pipe = subprocess.PIPE
        server = undo.enter_context(subprocess.Popen([program(), "emulate"], stdin=pipe, stdout=pipe))
        undo.callback(server.kill)
        assert server.stdin and server.stdout
        ACTIVE.append(Channel(server.stdout, server.stdin))
        undo.callback(ACTIVE.pop)
        choices = Choices(configuration=config)
        poison_empty_tensors(undo, choices)
        choose_configurations(undo, choices)
        triton_driver.activate(undo, ACTIVE[-1])
        with torch_cuda.activate(undo, lambda _: None):
            yield
