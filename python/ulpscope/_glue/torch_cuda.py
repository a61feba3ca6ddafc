"""Lets code that is written for CUDA tensors run on PyTorch's CPU tensors.

The user's code is told that it has an H100. PyTorch's own code is told the truth.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from . import h100
from .errors import is_users
from .patches import patch

CUDA = torch.device("cuda", 0)

# Marks the storage of a tensor that would not be on the GPU, so that moving it there makes a copy.
ON_HOST = "_ulpscope_on_host"

# Functions that only make, move or convert values, and so give the same bits on any device.
MOVES = frozenset(
    """empty empty_like empty_strided new_empty zeros zeros_like new_zeros ones ones_like new_ones full
    full_like new_full tensor as_tensor arange zero_ fill_ copy_ set_ clone contiguous reshape flatten to type
    type_as cpu cuda float double half bfloat16 cat concat stack pad repeat repeat_interleave roll flip gather
    index_select where masked_fill masked_fill_ tril triu neg abs requires_grad_ unsqueeze_ squeeze_
    __getitem__ __get__ grad""".split()  # noqa: SIM905
)


def is_cuda(device: Any) -> bool:
    if isinstance(device, str):
        return device.partition(":")[0] == "cuda"
    return isinstance(device, torch.device) and device.type == "cuda"


def tensors_in(values: Any) -> Iterator[Any]:
    if isinstance(values, torch.Tensor):
        if values.layout == torch.strided:
            yield values
    elif isinstance(values, tuple | list):
        for value in values:
            yield from tensors_in(value)


def is_on_host(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        if tensor.layout != torch.strided or tensor.is_meta:
            return True
        storage = tensor.untyped_storage()
        # Memory that NumPy owns cannot be resized.
        return bool(getattr(storage, ON_HOST, not storage.resizable()))


class Mode(TorchFunctionMode):  # type: ignore[misc]
    """Makes on the CPU what is asked for on the GPU, and keeps track of which is which."""

    def __init__(self, computed: Callable[[str], None]) -> None:
        super().__init__()
        self.computed = computed
        self.default_is_cuda = False

    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        name, options = getattr(function, "__name__", ""), dict(options or {})
        if function is torch.device:
            return function(*arguments, **options)
        given = list(tensors_in([arguments, list(options.values())]))
        was_on_host = all(map(is_on_host, given)) if given else not self.default_is_cuda
        target = options.get("device")
        if name in ("cuda", "cpu"):
            function, target, arguments, options = torch.Tensor.to, name, arguments[:1], {"device": name}
        elif name == "to" and len(arguments) > 1 and not isinstance(arguments[1], torch.dtype):
            target = arguments[1]
            if isinstance(target, torch.Tensor):
                target = "cpu" if is_on_host(target) else "cuda"
        if isinstance(target, int):
            arguments = [CUDA if value is target else value for value in arguments[:2]] + list(arguments[2:])
            target = CUDA
        on_host = was_on_host if target is None else not is_cuda(target)
        if is_cuda(target):
            options |= {"device": "cpu"} if "device" in options else {}
        arguments = ["cpu" if is_cuda(value) else value for value in arguments]
        if name in ("to", "cuda", "cpu") and on_host != is_on_host(arguments[0]):
            options["copy"] = True
        options.pop("pin_memory", None)
        result = arguments[0] if name == "pin_memory" else function(*arguments, **options)
        known = [tensor.untyped_storage() for tensor in given]
        for tensor in tensors_in(result):
            storage = tensor.untyped_storage()
            is_new = all(storage is not other for other in known)
            if is_new:
                setattr(storage, ON_HOST, on_host)
            is_changed = is_new or "out" in options or name.endswith("_")
            if is_changed and tensor.is_floating_point() and name not in MOVES and not on_host:
                self.computed(name.strip("_"))
        return result


class Idle(contextlib.nullcontext[Any]):
    """Stands in for a device's context, a stream or an event. Launches end before they return."""

    cuda_stream = 0
    device = CUDA

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__(self)

    def record(self, *_: Any, **__: Any) -> Idle:
        return self

    wait = synchronize = wait_stream = wait_event = record_event = query = record


def for_users(answer: Callable[..., Any], truth: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*arguments: Any, **options: Any) -> Any:
        return (answer if is_users(sys._getframe(1)) else truth)(*arguments, **options)

    return choose


def patch_queries(undo: ExitStack) -> None:
    properties = h100.PROPERTIES
    answers = {
        "is_available": True,
        "is_initialized": True,
        "device_count": 1,
        "current_device": 0,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "get_device_name": properties.name,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_properties": properties,
        "mem_get_info": (properties.total_memory,) * 2,
        **dict.fromkeys(["memory_allocated", "max_memory_allocated"], 0),
        **dict.fromkeys(["init", "synchronize", "set_device", "empty_cache", "reset_peak_memory_stats"]),
        **dict.fromkeys(["current_stream", "default_stream", "stream"], Idle()),
    }
    for name, answer in answers.items():
        constant = functools.partial(lambda answer, *_, **__: answer, answer)
        patch(undo, torch.cuda, name, for_users(constant, getattr(torch.cuda, name)))
    for name in ("device", "device_of", "Stream", "Event"):
        patch(undo, torch.cuda, name, type(name, (Idle,), {}))
    for name, on_gpu in (("device", CUDA), ("is_cuda", True), ("is_cpu", False)):
        truth = getattr(torch._C.TensorBase, name).__get__

        def pretend(tensor: Any, on_gpu: Any = on_gpu, truth: Any = truth) -> Any:
            return truth(tensor) if is_on_host(tensor) else on_gpu

        patch(undo, torch.Tensor, name, property(for_users(pretend, truth)))
    patch(undo, torch.Tensor, "get_device", lambda tensor: -1 if is_on_host(tensor) else 0)


def activate(undo: ExitStack, computed: Callable[[str], None]) -> Mode:
    """Gives the mode to enter. `computed` hears of each function whose arithmetic the GPU would have done."""
    mode = Mode(computed)
    patch_queries(undo)

    class Generator(torch.Generator):  # type: ignore[misc]
        def __new__(cls, device: Any = "cpu") -> Any:
            return real_generator("cpu")

    real_generator = torch.Generator
    patch(undo, torch, "Generator", Generator)

    # PyTorch leaves every mode on its way into a backward pass.
    run_backward = torch.autograd._engine_run_backward

    def run_backward_in_mode(*arguments: Any, **options: Any) -> Any:
        with mode:
            return run_backward(*arguments, **options)

    patch(undo, torch.autograd, "_engine_run_backward", run_backward_in_mode)

    # A default device is a mode that lies under this one.
    defaults = torch.utils._device.DeviceContext
    enter, leave = defaults.__enter__, defaults.__exit__

    def enter_default(context: Any) -> Any:
        context.was_cuda, mode.default_is_cuda = mode.default_is_cuda, is_cuda(context.device)
        context.is_pretended = mode.default_is_cuda
        return None if context.is_pretended else enter(context)

    def leave_default(context: Any, *error: Any) -> Any:
        mode.default_is_cuda = getattr(context, "was_cuda", False)
        return None if getattr(context, "is_pretended", False) else leave(context, *error)

    patch(undo, defaults, "__enter__", enter_default)
    patch(undo, defaults, "__exit__", leave_default)

    # A compiler would make CPU code, and cannot trace these stand-ins.
    def leave_uncompiled(function: Any = None, **_: Any) -> Any:
        if not inspect.isroutine(function):
            return leave_uncompiled if function is None else function

        @functools.wraps(function)
        def uncompiled(*arguments: Any, **options: Any) -> Any:
            computed("torch.compile, left uncompiled")
            return function(*arguments, **options)

        return uncompiled

    patch(undo, torch, "compile", leave_uncompiled)
    return mode
