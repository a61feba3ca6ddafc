"""Writes tests/fixtures/formulas/operators.jsonl: each operator by its textbook definition, in mpmath.

It shares nothing with the catalog. Gradients are difference quotients, and slacks follow docs/formulas.md by
moving every operand to both ends. Run it from the repository's root.
"""

import json
import random
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mpmath import mp, mpf

mp.prec = 1500
Tensor = Any
ROWS, COLS, HEADS = 2, 4, 2


def dot(a: Tensor, b: Tensor) -> Tensor:
    return mp.fsum(x * y for x, y in zip(a, b, strict=True))


def mean(row: Tensor) -> Tensor:
    return mp.fsum(row) / len(row)


def squares_about_mean(row: Tensor) -> Tensor:
    return dot(row, row) - len(row) * mean(row) ** 2


def logsumexp(row: Tensor) -> Tensor:
    return mp.log(mp.fsum(map(mp.exp, row)))


def softmax(row: Tensor) -> Tensor:
    return [mp.exp(x - logsumexp(row)) for x in row]


def attention(q: Tensor, k: Tensor, v: Tensor, scale: Tensor, *, causal: bool) -> Tensor:
    def query(head: int, i: int) -> Tensor:
        seen = i + 1 if causal else None
        weights = softmax([dot(q[head][i], key) * scale for key in k[head][:seen]])
        return [dot(weights, column) for column in zip(*v[head][:seen], strict=True)]

    return [[query(head, i) for i in range(len(q[head]))] for head in range(HEADS)]


def rope(x: Tensor, cos: Tensor, sin: Tensor, pairs: list[tuple[int, int]]) -> Tensor:
    out = [list(row) for row in x]
    for r, row in enumerate(x):
        for p, (i, j) in enumerate(pairs):
            turned = mp.mpc(row[i], row[j]) * mp.mpc(cos[r][p], sin[r][p])
            out[r][i], out[r][j] = turned.real, turned.imag
    return out


def rows(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *rest: [function(row, *rest) for row in x]


def gated(gate: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda a, b: [[gate(x) * y for x, y in zip(*pair, strict=True)] for pair in zip(a, b, strict=True)]


def layer_norm(row: Tensor, weight: Tensor, bias: Tensor, eps: Tensor) -> Tensor:
    spread = mp.sqrt(squares_about_mean(row) / len(row) + eps)
    return [(x - mean(row)) / spread * w + b for x, w, b in zip(row, weight, bias, strict=True)]


X, W, TABLE, Q, K = [ROWS, COLS], [COLS], [ROWS, COLS // 2], [HEADS, 3, 2], [HEADS, 2, 2]
OPERATORS: dict[str, tuple[list[Any], Callable[..., Tensor]]] = {
    "softmax": ([X], rows(softmax)),
    "log_softmax": ([X], rows(lambda row: [x - logsumexp(row) for x in row])),
    "cumsum": ([X], rows(lambda row: [mp.fsum(row[: i + 1]) for i in range(COLS)])),
    "l2_normalize": ([X], rows(lambda row: [x / mp.norm(row) for x in row])),
    "sum": ([X], rows(mp.fsum)),
    "mean": ([X], rows(mean)),
    "var": ([X], rows(lambda row: squares_about_mean(row) / (COLS - 1))),
    "population_var": ([X], rows(lambda row: squares_about_mean(row) / COLS)),
    "amax": ([X], rows(max)),
    "logsumexp": ([X], rows(logsumexp)),
    "rms_norm": (
        [X, W, []],
        rows(lambda row, w, eps: [x * w[i] / mp.sqrt(dot(row, row) / COLS + eps) for i, x in enumerate(row)]),
    ),
    "layer_norm": ([X, W, W, []], rows(layer_norm)),
    "cross_entropy": (
        [X, "target"],
        lambda x, target: [-mp.log(softmax(x[r])[target[r]]) for r in range(ROWS)],
    ),
    "matmul": ([X, [COLS, 3]], rows(lambda row, b: [dot(row, column) for column in zip(*b, strict=True)])),
    "linear": ([X, [3, COLS], [3]], rows(lambda row, w, bias: [dot(row, w[j]) + bias[j] for j in range(3)])),
    "attention": ([Q, K, K, []], lambda *inputs: attention(*inputs, causal=False)),
    "causal_attention": ([Q, K, K, []], lambda *inputs: attention(*inputs, causal=True)),
    "rope": ([X, TABLE, TABLE], lambda x, cos, sin: rope(x, cos, sin, [(0, 2), (1, 3)])),
    "rope_interleaved": ([X, TABLE, TABLE], lambda x, cos, sin: rope(x, cos, sin, [(0, 1), (2, 3)])),
    "swiglu": ([X, X], gated(lambda x: x / (1 + mp.exp(-x)))),
    "geglu": ([X, X], gated(lambda x: x / (1 + mp.exp(-mp.sqrt(8 / mp.pi) * (x + mpf("0.044715") * x**3))))),
}


def flat(tensor: Tensor) -> list[Tensor]:
    return [x for part in tensor for x in flat(part)] if isinstance(tensor, list) else [tensor]


def shape(tensor: Tensor) -> list[int]:
    return [len(tensor), *shape(tensor[0])] if isinstance(tensor, list) else []


def build(sizes: list[int], values: Iterator[Tensor]) -> Tensor:
    return [build(sizes[1:], values) for _ in range(sizes[0])] if sizes else next(values)


def draw(sizes: Any, offset: float = 0.0, spread: float = 0.0) -> Tensor:
    """Values that an f32 holds."""
    if sizes == "target":
        return [random.randrange(COLS) for _ in range(ROWS)]

    def value() -> Tensor:
        x = offset + random.gauss(0, 1) * 2 ** random.uniform(-spread, 0) if sizes else random.random()
        return mpf(struct.unpack("f", struct.pack("f", x))[0])

    return build(sizes, iter(value, None))


def gradient(function: Callable[..., Tensor], inputs: list[Tensor], which: int, grad: Tensor) -> Tensor:
    step, values, sizes = mpf(2) ** -500, flat(inputs[which]), shape(inputs[which])

    def loss(index: int, by: Tensor) -> Tensor:
        moved = build(sizes, (x + by * (i == index) for i, x in enumerate(values)))
        return dot(flat(grad), flat(function(*inputs[:which], moved, *inputs[which + 1 :])))

    return build(sizes, ((loss(i, step) - loss(i, -step)) / (2 * step) for i in range(len(values))))


UNIT, LEAST_NORMAL = mpf(2) ** -24, mpf(2) ** -126
Ball = tuple[Tensor, Tensor]


def given(x: Tensor) -> Ball:
    return x, UNIT * abs(x)


def operate(function: Callable[[Tensor, Tensor], Tensor], a: Ball, b: Ball = (0, 0)) -> Ball:
    value = function(a[0], b[0])
    moved = max(abs(function(a[0] + i * a[1], b[0] + j * b[1]) - value) for i in (-1, 1) for j in (-1, 1))
    return value, moved + UNIT * abs(value) + LEAST_NORMAL


def total(terms: list[Ball]) -> Ball:
    size = mp.fsum(abs(t) for t, _ in terms)
    return mp.fsum(t for t, _ in terms), mp.fsum(slack + min(abs(t), UNIT * size) for t, slack in terms)


def softmax_slacks(row: Tensor) -> Tensor:
    e = [operate(lambda x, _: mp.exp(x), operate(mp.fsub, given(x), given(max(row)))) for x in row]
    return [operate(mp.fdiv, each, total(e))[1] for each in e]


def product_slacks(row: Tensor, b: Tensor) -> Tensor:
    terms = [[operate(mp.fmul, given(x), given(b[i][j])) for i, x in enumerate(row)] for j in range(3)]
    return [total(each)[1] for each in terms]


SLACKS = {
    "softmax": rows(softmax_slacks),
    "cumsum": rows(lambda row: [total([given(x) for x in row[: i + 1]])[1] for i in range(COLS)]),
    "matmul": rows(product_slacks),
}


def record(name: str, inputs: list[Tensor], outputs: list[Tensor]) -> str:
    fields = {
        "operator": name,
        "inputs": [[shape(each), [float(f"{float(x):.9g}") for x in flat(each)]] for each in inputs],
        "outputs": [[mp.nstr(mp.chop(x, 1e-200), 25) for x in flat(each)] for each in outputs],
        "slacks": [float(x) for x in flat(SLACKS[name](*inputs))] if name in SLACKS else [],
    }
    return json.dumps(fields, separators=(",", ":")) + "\n"


def records() -> Iterator[str]:
    for name, (shapes, function) in OPERATORS.items():
        for offset, spread in [(0, 0), (9, 4), (0, 35)]:
            inputs = [draw(sizes, offset, spread) for sizes in shapes]
            out = function(*inputs)
            yield record(name, inputs, [out])
            grad = draw(shape(out))
            varied = [
                i for i, sizes in enumerate(shapes) if sizes and sizes != "target" and sizes is not TABLE
            ]
            yield record(
                f"{name}_backward", [grad, *inputs], [gradient(function, inputs, i, grad) for i in varied]
            )
    for name, block in [("quantize_rows", 64), ("quantize_blocks", 32)]:
        x = draw([ROWS, 64], 0, 6)
        scales = [max(map(abs, flat(x)[i : i + block])) / 127 for i in range(0, ROWS * 64, block)]
        yield record(
            name, [x], [[mp.nint(value / scales[i // block]) for i, value in enumerate(flat(x))], scales]
        )


random.seed(1)
Path("tests/fixtures/formulas/operators.jsonl").write_text("".join(records()))
