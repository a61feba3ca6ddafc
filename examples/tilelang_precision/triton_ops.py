"""The table's Triton rows: the language's own operations, and libdevice's."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

BLOCK = 1024


@triton.jit
def native(x: tl.tensor, y: tl.tensor, name: tl.constexpr) -> tl.tensor:
    if name == "div":
        result = x / y
    elif name == "reciprocal":
        result = 1.0 / x
    elif name == "exp":
        result = tl.exp(x)
    elif name == "log":
        result = tl.log(x)
    elif name == "sin":
        result = tl.sin(x)
    elif name == "cos":
        result = tl.cos(x)
    elif name == "sqrt":
        result = tl.sqrt(x)
    elif name == "tanh":
        # The language has no tanh, so the table builds one from the sigmoid.
        result = 2 * tl.sigmoid(2 * x) - 1
    elif name == "rsqrt":
        result = tl.rsqrt(x)
    else:
        result = 1.0 / tl.sqrt(x)
    return result


@triton.jit
def from_libdevice(x: tl.tensor, y: tl.tensor, name: tl.constexpr) -> tl.tensor:
    if name == "div":
        result = libdevice.div_rn(x, y)
    elif name == "reciprocal":
        result = libdevice.rcp_rn(x)
    elif name == "exp":
        result = libdevice.exp(x)
    elif name == "log":
        result = libdevice.log(x)
    elif name == "sin":
        result = libdevice.sin(x)
    elif name == "cos":
        result = libdevice.cos(x)
    elif name == "sqrt":
        result = libdevice.sqrt_rn(x)
    elif name == "tanh":
        result = libdevice.tanh(x)
    elif name == "rsqrt":
        result = libdevice.rsqrt_rn(x)
    else:
        result = libdevice.rcp_rn(libdevice.sqrt_rn(x))
    return result


@triton.jit
def elementwise(
    xs: tl.tensor,
    ys: tl.tensor,
    out: tl.tensor,
    length: int,
    body: tl.constexpr,
    name: tl.constexpr,
    block: tl.constexpr,
) -> None:
    places = tl.program_id(0) * block + tl.arange(0, block)
    inside = places < length
    tl.store(out + places, body(tl.load(xs + places, inside), tl.load(ys + places, inside), name), inside)


def operator(name: str, rounded: bool) -> Callable[..., torch.Tensor]:
    def launch(x: torch.Tensor, y: torch.Tensor | None = None) -> torch.Tensor:
        out, body = torch.empty_like(x), from_libdevice if rounded else native
        elementwise[(triton.cdiv(len(x), BLOCK),)](x, x if y is None else y, out, len(x), body, name, BLOCK)
        return out

    return launch
