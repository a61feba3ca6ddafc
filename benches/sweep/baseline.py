"""Times PyTorch's sweep of all 2^32 f32 inputs against its own f64: a maximum that nothing confirms.

Usage: baseline.py FUNCTION. Prints the seconds taken by eager mode and by torch.compile, both warm.
"""

import sys
import time
from collections.abc import Callable

import torch

CHUNK = 1 << 28
ROUNDS = 3

function = getattr(torch.special, sys.argv[1], None) or getattr(torch, sys.argv[1])


def worst(first: torch.Tensor) -> torch.Tensor:
    x = (torch.arange(CHUNK, dtype=torch.int32, device="cuda") + first).view(torch.float32)
    got, want = function(x).double(), function(x.double())
    exponent = ((want.view(torch.int64) >> 52) & 0x7FF).clamp(min=1023 - 126)
    error = (got - want).abs() * ((2046 + 23 - exponent) << 52).view(torch.float64)
    return torch.where(error.isfinite(), error, 0.0).max()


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


print(seconds(worst), seconds(torch.compile(worst)))
