"""Times PyTorch's ways through all 2^32 f32 inputs against its own f64: a maximum that nothing confirms.

Usage: baseline.py FUNCTION PTX ENTRY, for an entry that takes an input, an output and a length. Prints the
warm seconds of three ways. The first launches that entry as it is, through CuPy, and has torch.compile fuse
the comparison. The others take PyTorch's own function, so they can test nobody's kernel: fused with the
comparison, and eager.
"""

import sys
import time
from collections.abc import Callable

import cupy
import numpy
import torch

CHUNK = 1 << 28
BLOCK = 256
ROUNDS = 3

name, ptx, entry = sys.argv[1:]
function = getattr(torch.special, name, None) or getattr(torch, name)
kernel = cupy.RawModule(path=ptx).get_function(entry)


def inputs(first: torch.Tensor) -> torch.Tensor:
    return (torch.arange(CHUNK, dtype=torch.int32, device="cuda") + first).view(torch.float32)


def worst(x: torch.Tensor, got: torch.Tensor) -> torch.Tensor:
    want = function(x.double())
    exponent = ((want.view(torch.int64) >> 52) & 0x7FF).clamp(min=1023 - 126)
    error = (got.double() - want).abs() * ((2046 + 23 - exponent) << 52).view(torch.float64)
    return error.nan_to_num(0, 0, 0).max()


compiled_inputs, compiled_worst = torch.compile(inputs), torch.compile(worst)


def with_the_kernel(first: torch.Tensor) -> torch.Tensor:
    x = compiled_inputs(first)
    got = torch.empty_like(x)
    kernel((CHUNK // BLOCK,), (BLOCK,), tuple(map(numpy.uint64, (x.data_ptr(), got.data_ptr(), CHUNK))))
    return compiled_worst(x, got)


def with_torch(first: torch.Tensor) -> torch.Tensor:
    x = inputs(first)
    return worst(x, function(x))


def seconds(chunk_worst: Callable[[torch.Tensor], torch.Tensor]) -> float:
    firsts = [
        torch.tensor(first, dtype=torch.int32, device="cuda") for first in range(-(1 << 31), 1 << 31, CHUNK)
    ]
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        torch.stack([chunk_worst(first) for first in firsts]).max().item()
        times.append(time.perf_counter() - start)
    return min(times)


print(seconds(with_the_kernel), seconds(torch.compile(with_torch)), seconds(with_torch))
