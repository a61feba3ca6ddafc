"""Makes a Triton wrapper's results repeatable, on either device."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from .patches import patch


@dataclass
class Choices:
    # By type, what fills a tensor that is made empty. An allocator would hand back the last, right results.
    poisons: dict[str, bytes] = field(default_factory=dict)
    # Which of an autotuner's configurations runs, in place of the one that is fastest today.
    configuration: int = 0
    # Hears how many configurations a kernel has, and which ran.
    tuned: Callable[[int, str], None] = lambda count, text: None
    # How many kernels Triton has compiled, or taken from its cache.
    compilations: int = 0


def count_compilations(undo: ExitStack, choices: Choices) -> None:
    from triton.runtime.jit import JITFunction

    compile_kernel = JITFunction._do_compile

    def counting(*arguments: Any, **options: Any) -> Any:
        choices.compilations += 1
        return compile_kernel(*arguments, **options)

    patch(undo, JITFunction, "_do_compile", counting)


def poison_empty_tensors(undo: ExitStack, choices: Choices) -> None:
    import torch

    # PyTorch lists, once, the functions that a default device applies to. It must list the real ones.
    importlib.import_module("torch.utils._device")._device_constructors()
    make_empty = torch.empty

    def fill(tensor: Any) -> None:
        if tensor.layout != torch.strided or tensor.is_quantized:
            return
        # All ones are a NaN in every float type.
        poison = choices.poisons.get(str(tensor.dtype).removeprefix("torch."), b"\xff")
        with torch._C.DisableTorchFunction():
            storage = tensor.untyped_storage()
            words = make_empty(0, dtype=getattr(torch, f"int{8 * len(poison)}"), device=storage.device)
            words.set_(storage).fill_(int.from_bytes(poison, "little", signed=True))

    def poisoning(make: Any) -> Any:
        @functools.wraps(make)
        def poisoned(*arguments: Any, **options: Any) -> Any:
            tensor = make(*arguments, **options)
            if not torch.compiler.is_compiling() and type(tensor) is torch.Tensor and not tensor.is_meta:
                fill(tensor)
            return tensor

        return poisoned

    for name in ("empty", "empty_like", "empty_strided"):
        patch(undo, torch, name, poisoning(getattr(torch, name)))
    patch(undo, torch.Tensor, "new_empty", poisoning(torch.Tensor.new_empty))


def choose_configurations(undo: ExitStack, choices: Choices) -> None:
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.errors import OutOfResources, PTXASError

    run_tuned = Autotuner.run
    # The configurations that the autotuner itself passes over.
    unfit = (OutOfResources, CompileTimeAssertionFailure, PTXASError)

    def run(tuner: Any, *arguments: Any, **options: Any) -> Any:
        every = tuner.configs
        tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
        fitting = list(tuner.prune_configs(options)) if len(every) > 1 else every
        start = choices.configuration % len(fitting)
        *earlier, last = fitting[start:] + fitting[:start]

        def run_with(configuration: Any) -> Any:
            tuner.configs = [configuration]
            try:
                kernel = run_tuned(tuner, *arguments, **options)
            finally:
                tuner.configs = every
            choices.tuned(len(every), f"{tuner.base_fn.__name__} with {configuration}")
            return kernel

        for configuration in earlier:
            try:
                return run_with(configuration)
            except unfit:
                continue
        return run_with(last)

    patch(undo, Autotuner, "run", run)
