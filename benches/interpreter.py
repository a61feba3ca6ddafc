"""The Triton half of the benchmark `interpreter`. It prints JSON.

With TRITON_INTERPRET=1 it gives the interpreter's seconds for each case, and else the compiled kernels.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl
from triton.runtime import interpreter

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/fixtures/ptx/compiled"))
from build import from_triton, given, made
from triton_products import attention, matmul

ROUNDS = 3
Case = tuple[str, Any, list[int], list[Any], dict[str, Any]]


# These two call no functions of their own, since each call costs the interpreter dearly.
@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, n: int, block: tl.constexpr) -> None:
    columns = tl.arange(0, block)
    places = tl.program_id(0) * n + columns
    row = tl.load(x + places, columns < n, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + places, powers / tl.sum(powers), columns < n)


@triton.jit
def layer_norm(
    x: tl.tensor, gain: tl.tensor, shift: tl.tensor, y: tl.tensor, n: int, block: tl.constexpr
) -> None:
    columns = tl.arange(0, block)
    places, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + places, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred) / n + 1e-5)
    tl.store(y + places, scaled * tl.load(gain + columns, inside) + tl.load(shift + columns, inside), inside)


def cases() -> Iterator[Case]:
    for rows, n, warps in [(256, 1024, 4), (64, 16384, 16)]:
        settings = {"block": n, "num_warps": warps}
        arguments = [given("f32", rows * n), made("f32", rows * n), n]
        yield f"softmax, f32, {rows} by {n}", softmax, [rows], arguments, settings
        arguments = [given("f16", rows * n), given("f16", n), given("f16", n), made("f16", rows * n), n]
        yield f"LayerNorm, f16, {rows} by {n}", layer_norm, [rows], arguments, settings
    for n, tile, depth in [(256, 64, 32), (1024, 128, 64)]:
        arguments = [given("f16", n * n), given("f16", n * n), made("f16", n * n), n, n, n]
        settings = {"TILE": tile, "DEPTH": depth, "num_warps": tile // 16}
        yield f"matmul, f16, {n} cubed", matmul, [n // tile] * 2, arguments, settings
    for n, tile in [(256, 64), (1024, 128)]:
        arguments = [*[given("f16", 2 * n * 64)] * 3, made("f16", 2 * n * 64), n]
        settings = {"HEAD": 64, "TILE": tile, "CAUSAL": True, "num_warps": tile // 16}
        yield f"causal attention, f16, 2 heads of {n} by 64", attention, [n // tile, 2], arguments, settings


def interpret(function: Any, grid: list[int], arguments: list[Any], settings: dict[str, Any]) -> float:
    types = {"f16": torch.float16, "f32": torch.float32}
    values = [torch.randn(a["count"]).to(types[a["format"]]) if isinstance(a, dict) else a for a in arguments]
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        function[tuple(grid)](*values, **settings)
        times.append(time.perf_counter() - start)
    return min(times)


def patch_tensor(tensor: Any, scope: Any, original: Any = interpreter._patch_lang_tensor) -> None:
    """Triton 3.6 makes a loop's bounds into integers in a way that NumPy 2.4 refuses."""
    original(tensor, scope)
    scope.set_attr(tensor, "__index__", lambda self: self.handle.data.item())


if os.environ.get("TRITON_INTERPRET") == "1":
    interpreter._patch_lang_tensor = patch_tensor
    json.dump([interpret(*case[1:]) for case in cases()], sys.stdout)
else:
    json.dump([list(from_triton(*case[:4], **case[4])) for case in cases()], sys.stdout)
