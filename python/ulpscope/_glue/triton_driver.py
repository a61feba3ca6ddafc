"""A Triton driver for an H100 that is not there: it passes each launch to the CPU device."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager

from . import h100
from .channel import Channel
from .errors import KernelError

FLOATS = {"fp16": "<e", "fp32": "<f", "f32": "<f", "fp64": "<d"}


class Device(int):
    """Device 0, but a key of its own: Triton keeps kernels by device, and a real GPU must not get these."""

    def __hash__(self) -> int:
        return hash(Device)


DEVICE = Device(0)

# Each emulation that is under way, and the thread that began it. Compiled kernels outlive them.
CHANNELS: list[tuple[int, Channel]] = []


def current_channel() -> Channel:
    if not CHANNELS:
        raise KernelError("this kernel was compiled for an emulation that has ended")
    own = [channel for thread, channel in CHANNELS if thread == threading.get_ident()]
    return own[-1] if own else CHANNELS[-1][1]


def flatten(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    """The name, type and value of each parameter that an argument becomes."""
    if isinstance(kind, tuple):
        for index, (own_kind, own_value) in enumerate(zip(kind, value, strict=True)):
            yield from flatten(f"{name}[{index}]", own_kind, own_value)
    elif kind.startswith("tensordesc"):
        raise KernelError(f"the CPU device has no tensor descriptors, and `{name}` is one")
    elif kind != "constexpr":
        yield name, kind, value


def encode(kind: str, value: Any, size: int) -> bytes:
    if kind == "bf16":
        return struct.pack("<f", ctypes.c_float(value).value)[2:]
    if kind in FLOATS:
        return struct.pack(FLOATS[kind], value if size == 8 else ctypes.c_float(value).value)
    number = value.data_ptr() if hasattr(value, "data_ptr") else int(value or 0)
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def storage_of(value: Any) -> Any:
    # `triton.reinterpret` wraps a tensor.
    return (value if isinstance(value, torch.Tensor) else value.base).untyped_storage()


class Launcher:
    """Launches one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self.signature, self.metadata = source.signature, metadata

    def load(self, channel: Channel) -> tuple[int, list[int]]:
        """The entry's number, and the size of each of its parameters."""
        metadata = self.metadata
        if metadata.hash not in channel.entries:
            if metadata.num_ctas != 1:
                raise KernelError(f"the CPU device has no clusters, and {metadata.name} has num_ctas > 1")
            path = get_cache_manager(metadata.hash).get_file(f"{metadata.name[:150]}.ptx")
            with open(path, "rb") as file:
                ptx = ctypes.create_string_buffer(file.read())
            options = (metadata.ptx_options or "").split() if hasattr(metadata, "ptx_options") else []
            options += [] if metadata.enable_fp_fusion else ["--fmad=false"]
            memory = [(ctypes.addressof(ptx), len(ptx) - 1)]
            request = {"name": metadata.name, "bytes": len(ptx) - 1, "assembler_flags": options}
            entry, _, *sizes = map(int, channel.ask_about(memory, verb="entry", **request))
            channel.entries[metadata.hash] = entry, sizes
        return channel.entries[metadata.hash]

    def __call__(self, x: int, y: int, z: int, stream: Any, _function: Any, *rest: Any) -> None:
        if x * y * z == 0:
            return
        channel, metadata = current_channel(), self.metadata
        entry, sizes = self.load(channel)
        # Metadata and hooks come before the kernel's own arguments.
        arguments = zip(self.signature.items(), rest[-len(self.signature) :], strict=False)
        params = [param for (name, kind), value in arguments for param in flatten(name, kind, value)]
        if metadata.global_scratch_size:
            size = x * y * z * metadata.global_scratch_size
            scratch = _allocation._allocator.get()(size, metadata.global_scratch_align, stream)
            params.append(("scratch", "*i8", scratch))
        # What is left are pointers to scratch memory that this kernel does not use.
        params += [("", "*i8", None)] * (len(sizes) - len(params))
        storages: dict[int, dict[str, Any]] = {}
        for name, _, value in params:
            if hasattr(value, "data_ptr") and (storage := storage_of(value)).nbytes():
                place = {"name": name, "address": storage.data_ptr(), "bytes": storage.nbytes()}
                storages.setdefault(storage.data_ptr(), place)
        channel.ask_about(
            [(address, place["bytes"]) for address, place in storages.items()],
            verb="launch",
            entry=entry,
            grid=[x, y, z],
            block=[metadata.num_warps * h100.WARP, 1, 1],
            shared_bytes=metadata.shared,
            params=[
                encode(kind, value, size).hex() for (_, kind, value), size in zip(params, sizes, strict=True)
            ],
            memory=list(storages.values()),
        )


class Utilities:
    def load_binary(self, *_: Any) -> tuple[Any, ...]:
        """A function, its registers and spills, and its largest block. With no module, none is unloaded."""
        return None, 1, h100.USUAL_REGISTERS, 0, h100.PROPERTIES.max_threads_per_block

    def get_device_properties(self, _device: int) -> dict[str, int]:
        return h100.TRITON_PROPERTIES


class Driver(CudaDriver):  # type: ignore[misc]
    def __init__(self) -> None:
        self.utils = Utilities()

    def launcher_cls(self, source: Any, metadata: Any) -> Launcher:
        return Launcher(source, metadata)

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", 10 * h100.PROPERTIES.major + h100.PROPERTIES.minor, h100.WARP)

    def get_current_device(self) -> int:
        return DEVICE

    def set_current_device(self, _device: int) -> None:
        pass

    def get_current_stream(self, _device: int | None = None) -> int:
        return 0

    def get_device_capability(self, _device: int | None = None) -> tuple[int, int]:
        return h100.PROPERTIES.major, h100.PROPERTIES.minor

    def get_active_torch_device(self) -> Any:
        return torch.device("cuda", 0)


def activate(undo: ExitStack, channel: Channel) -> None:
    thread = threading.get_ident()
    CHANNELS.append((thread, channel))
    undo.callback(CHANNELS.remove, (thread, channel))
    drivers = triton.runtime.driver
    undo.callback(drivers.set_active, drivers._active)
    drivers.set_active(Driver())
