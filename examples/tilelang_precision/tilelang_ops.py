"""The table's TileLang rows, with and without its fast-math pass."""

import functools
from collections.abc import Callable
from typing import Any

import tilelang
import tilelang.language as lang
import torch

BLOCK = 1024

COMPOSED: dict[str, Callable[[Any, Any], Any]] = {
    "div": lambda x, y: x / y,
    "reciprocal": lambda x, _: 1.0 / x,
    "inv_sqrt": lambda x, _: 1.0 / lang.sqrt(x),
}


@functools.cache
def compiled(name: str, fast_math: bool, length: int) -> Any:
    body = COMPOSED.get(name, lambda x, _: getattr(lang, name)(x))
    vector: Any = lang.Tensor((length,), "float32")

    @lang.prim_func
    def elementwise(xs: vector, ys: vector, out: vector) -> None:
        with lang.Kernel(lang.ceildiv(length, BLOCK), threads=128) as block:
            for lane in lang.Parallel(BLOCK):
                place = block * BLOCK + lane
                out[place] = body(xs[place], ys[place])

    passes = {tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: fast_math}
    return tilelang.compile(elementwise, out_idx=[2], target="cuda", pass_configs=passes)


def operator(name: str, fast_math: bool) -> Callable[..., torch.Tensor]:
    def launch(x: torch.Tensor, y: torch.Tensor | None = None) -> torch.Tensor:
        out: torch.Tensor = compiled(name, fast_math, len(x))(x, x if y is None else y)
        return out

    return launch
