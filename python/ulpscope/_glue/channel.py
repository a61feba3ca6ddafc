"""The lines and the shared memory between Python and the ulpscope binary."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import threading
from collections.abc import Sequence
from typing import IO, Any

from .errors import KernelError

# Pinning smaller memory costs more than it saves.
PIN_FROM_BYTES = 1 << 20


differ = ctypes.CDLL(None).memcmp
differ.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t


def address_of(shared: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(shared))


class Files:
    """The binary's shared files, each mapped once."""

    def __init__(self) -> None:
        self.maps: dict[str, mmap.mmap] = {}
        self.pinned: set[str] = set()

    def view(self, path: str) -> memoryview:
        if path not in self.maps:
            with open(path, "r+b") as file:
                self.maps[path] = mmap.mmap(file.fileno(), 0)
        return memoryview(self.maps[path])

    def pin(self, path: str) -> None:
        """Lets an NVIDIA GPU reach a file directly. Copies are only slower if the driver refuses."""
        shared = self.maps[path]
        if path not in self.pinned and len(shared) >= PIN_FROM_BYTES:
            self.pinned.add(path)
            address, size = ctypes.c_void_p(address_of(shared)), ctypes.c_size_t(len(shared))
            ctypes.CDLL("libcuda.so.1").cuMemHostRegister_v2(address, size, 1)


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self.files = Files()
        self.turn = threading.RLock()
        self.transfer: mmap.mmap | None = None
        # By a compiled kernel's hash: the binary's number for it, and the sizes of its parameters.
        self.entries: dict[str, tuple[int, list[int]]] = {}

    def hear(self) -> str:
        """The next line, or nothing once the binary has gone."""
        return self.incoming.readline().decode().rstrip("\n")

    def say(self, line: str) -> None:
        self.outgoing.write(f"@ulpscope {line}\n".encode(errors="replace"))
        self.outgoing.flush()

    def ask(self, **request: Any) -> list[str]:
        self.say(f"ask {json.dumps(request)}")
        verdict, _, details = self.hear().partition(" ")
        if verdict != "ok":
            raise KernelError(details or "the ulpscope process has ended")
        return details.split()

    def ask_about(self, memory: Sequence[tuple[int, int]], /, **request: Any) -> list[str]:
        """Lends the binary some memory, as addresses and sizes, for one request."""
        with self.turn:
            total = sum(size for _, size in memory)
            if self.transfer is None or len(self.transfer) < total:
                (path,) = self.ask(verb="share", bytes=total)
                self.files.view(path)
                self.transfer = self.files.maps[path]
            places, place = [], address_of(self.transfer)
            for address, size in memory:
                ctypes.memmove(place, address, size)
                places.append(place)
                place += size
            answer = self.ask(**request)
            if request["verb"] == "launch":
                for (address, size), place in zip(memory, places, strict=True):
                    # A tensor that is only read may lie in memory that cannot be written.
                    if differ(address, place, size):
                        ctypes.memmove(address, place, size)
            return answer


def standard_channel() -> Channel:
    """Takes over standard input and output, so that an operator can neither read requests nor eat them."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return channel
