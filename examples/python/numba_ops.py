"""A numba kernel, which ulpscope launches itself: `--python numba_ops.py:softplus`."""

import math
from typing import Any

from numba import cuda


@cuda.jit
def softplus(x: Any, out: Any) -> None:
    i = cuda.grid(1)
    if i < len(x):
        out[i] = x[i] if x[i] > 20 else math.log1p(math.exp(x[i]))
