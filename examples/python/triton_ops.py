"""Triton kernels, and the functions that launch them: `--python triton_ops.py:sigmoid`."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def sigmoid_kernel(source: tl.tensor, target: tl.tensor, n: int, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets, mask=offsets < n)
    tl.store(target + offsets, tl.sigmoid(x.to(tl.float32)), mask=offsets < n)


def sigmoid(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    sigmoid_kernel[(triton.cdiv(len(x), BLOCK),)](x, out, len(x), BLOCK)
    return out


@triton.jit
def softmax_kernel(source: tl.tensor, target: tl.tensor, cols: int, block: tl.constexpr) -> None:
    start, col = tl.program_id(0).to(tl.int64) * cols, tl.arange(0, block)
    highest = tl.full((), -float("inf"), tl.float32)
    for first in range(0, cols, block):
        x = tl.load(source + start + first + col, mask=first + col < cols, other=-float("inf"))
        highest = tl.maximum(highest, tl.max(x.to(tl.float32)))
    total = tl.zeros((block,), tl.float32)
    for first in range(0, cols, block):
        x = tl.load(source + start + first + col, mask=first + col < cols, other=-float("inf"))
        total += tl.exp(x.to(tl.float32) - highest)
    for first in range(0, cols, block):
        x = tl.load(source + start + first + col, mask=first + col < cols)
        weights = tl.exp(x.to(tl.float32) - highest) / tl.sum(total)
        tl.store(target + start + first + col, weights, mask=first + col < cols)


def softmax(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    x = x.contiguous()
    out = torch.empty_like(x)
    softmax_kernel[(len(x),)](x, out, x.shape[1], BLOCK)
    return out
