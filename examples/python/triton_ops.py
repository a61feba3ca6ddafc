"""A Triton kernel, and the function that launches it: `--python triton_ops.py:sigmoid`."""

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
    out = torch.empty_like(x)
    sigmoid_kernel[(triton.cdiv(len(x), BLOCK),)](x, out, len(x), BLOCK)
    return out
