"""For each operator and dtype, prints the milliseconds of PyTorch's f64 reference and allclose on the GPU."""

import sys
import time
from collections.abc import Callable

import torch
from torch.nn import functional

SIZE = 4096
operators: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "matmul": torch.matmul,
    "softmax": lambda x, _: x.softmax(-1),
    "layer_norm": lambda x, w: functional.layer_norm(x, [SIZE], w, w),
}
for name, format_name in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    dtype = {"f32": torch.float32, "f16": torch.float16}[format_name]
    x = torch.randn(SIZE, SIZE, device="cuda", dtype=dtype)
    other = torch.randn((SIZE, SIZE) if name == "matmul" else (SIZE,), device="cuda", dtype=dtype)
    got = operators[name](x, other)
    times = []
    for _ in range(10):
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.allclose(got.double(), operators[name](x.double(), other.double()), rtol=1e-3, atol=1e-3)
        times.append(time.perf_counter() - start)
    print(1e3 * min(times))
