"""Serves operators to the ulpscope binary, one request at a time."""

from __future__ import annotations

import builtins
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .arrays import Jax, Torch
from .channel import Channel, standard_channel
from .errors import explain, is_deliberate, is_users
from .gpu_memory import GpuMemory
from .operators import Found, evaluate, source_files
from .patches import patch
from .relay import HOST_VARIABLE, relay
from .subject import Subject, compilations
from .tensors import Tensor
from .triton_hooks import Choices, choose_configurations, count_compilations, poison_empty_tensors

USERS_X64 = os.environ.get("JAX_ENABLE_X64", "0")


class Session:
    def __init__(self, channel: Channel, find: Callable[[str], Found], undo: ExitStack) -> None:
        """`undo` collects what would put the process back as it was."""
        self.channel, self.find, self.undo = channel, find, undo
        self.subject: Subject | None = None
        self.choices = Choices(tuned=lambda count, text: self.tell(f"tuned {count} {text}"))
        self.told: set[str] = set()
        self.gpu_memory = GpuMemory()
        self.device = "auto"
        # What the first operator set up, which cannot be taken back for another.
        self.home: str | None = None
        self.is_wide: bool | None = None
        self.uses_triton = False

    def tell(self, line: str) -> None:
        """Says something once for each operator."""
        if line not in self.told:
            self.told.add(line)
            self.channel.say(line)

    def meet_triton(self) -> None:
        """Sets things up for code that uses Triton, which may ask for its GPU while it is imported."""
        if self.uses_triton:
            return
        self.uses_triton = True
        import torch

        poison_empty_tensors(self.undo, self.choices)
        choose_configurations(self.undo, self.choices)
        count_compilations(self.undo, self.choices)
        has_gpu = torch.cuda.is_available() or (hasattr(torch, "xpu") and torch.xpu.is_available())
        is_interpreted = os.environ.get("TRITON_INTERPRET") == "1"
        if not is_interpreted and (self.device == "cpu" or (self.device == "auto" and not has_gpu)):
            from . import torch_cuda, triton_driver

            triton_driver.activate(self.undo, self.channel)
            # A mode belongs to its thread, and ends with it.
            torch_cuda.activate(self.undo, lambda name: self.tell(f"computed {name}")).__enter__()

    def watch_for_triton(self) -> None:
        plain_import = builtins.__import__

        def watching_import(name: str, *arguments: Any, **options: Any) -> Any:
            module = plain_import(name, *arguments, **options)
            if name.partition(".")[0] == "triton" and is_users(sys._getframe(1)):
                self.meet_triton()
            return module

        patch(self.undo, builtins, "__import__", watching_import)

    def can_load(self, request: dict[str, Any]) -> bool:
        if self.uses_triton and self.home not in (None, request["home"]):
            return False
        return "jax" not in sys.modules or self.is_wide in (None, request["wide"])

    def load(self, request: dict[str, Any]) -> None:
        self.subject, self.told = None, set()
        self.device, self.home, self.is_wide = request["device"], request["home"], request["wide"]
        self.choices.configuration = request["configuration"]
        if "jax" not in sys.modules and self.find is evaluate:
            # JAX reads this as it is imported, so the user's own code has the last word.
            os.environ["JAX_ENABLE_X64"] = "1" if self.is_wide else USERS_X64
        found = self.find(request["operator"])
        self.subject = Subject(found, request, lambda text: self.tell(f"note {text}"))
        for file in source_files(*found):
            self.channel.say(f"file {file}")

    def call(self, subject: Subject, request: dict[str, Any]) -> None:
        compiled = compilations() + self.choices.compilations
        memory: Any
        if "gpu_memory" in request:
            memory = self.gpu_memory.view(bytes.fromhex(request["gpu_memory"]))
        else:
            memory = self.channel.files.view(request["file"])
            if subject.arrays and subject.arrays.uses_nvidia():
                self.channel.files.pin(request["file"])
        tensors = [Tensor.described(description, memory) for description in request["tensors"]]
        outputs = [tensors[index] for index in request["returned"] if not tensors[index].is_on_gpu]
        self.choices.poisons = {own.dtype: bytes(own.raw[-own.item_bytes :]) for own in outputs}
        try:
            subject.call(tensors, request)
        finally:
            if subject.arrays:
                self.tell(f"device {subject.arrays.device} {subject.arrays.describe()}")
        if isinstance(subject.arrays, Torch) and subject.arrays.uses_nvidia():
            self.tell("takes_gpu_memory")
        if self.uses_triton or isinstance(subject.arrays, Jax) or "tilelang" in sys.modules:
            self.tell("specializes")
        if compilations() + self.choices.compilations > compiled:
            self.channel.say("compiled")

    def answer(self, verb: str, number: str, request: dict[str, Any]) -> str:
        try:
            if verb == "load":
                if not self.can_load(request):
                    return f"stale {number}"
                self.load(request)
            elif self.subject:
                self.call(self.subject, request)
        except Exception as error:
            message = explain(error)
            if self.subject and self.subject.arrays:
                # If this raises, the process ends and ulpscope starts another.
                self.subject.arrays.synchronize()
            return f"{'raised' if is_deliberate(error) else 'fault'} {number} {message}"
        return f"done {number}"

    def serve(self) -> None:
        self.watch_for_triton()
        while line := self.channel.hear():
            verb, number, request = line.split(" ", 2)
            self.channel.say(self.answer(verb, number, json.loads(request)))


def main() -> None:
    if folder := os.environ.get(HOST_VARIABLE):
        relay(folder)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    Session(standard_channel(), evaluate, ExitStack()).serve()
