"""The binary's own memory on the GPU, so that a sweep's inputs and results never leave it."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

LAZY_PEER_ACCESS = 1


class Handle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


@dataclass
class Span:
    address: int
    size: int

    def __getitem__(self, part: slice) -> Span:
        return Span(self.address + part.start, part.stop - part.start)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"shape": (self.size,), "typestr": "|u1", "data": (self.address, False), "version": 2}


class GpuMemory:
    """Keeps the last handle open."""

    def __init__(self) -> None:
        self.handle, self.address = b"", ctypes.c_uint64()

    def view(self, handle: bytes) -> Span:
        if handle != self.handle:
            driver = ctypes.CDLL("libcuda.so.1")
            if self.handle:
                driver.cuIpcCloseMemHandle(self.address)
            self.handle, own = b"", Handle.from_buffer_copy(handle)
            if error := driver.cuIpcOpenMemHandle_v2(ctypes.byref(self.address), own, LAZY_PEER_ACCESS):
                raise OSError(f"cannot reach ulpscope's memory on the GPU: CUDA error {error}")
            self.handle = handle
        return Span(self.address.value, 0)
