"""A tensor in shared memory, as a request describes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# Each format's name in the array libraries, and its size in bytes. Two e2m1 values share a byte.
FORMATS = {
    "e2m1": ("uint8", 1),
    "e8m0": ("float8_e8m0fnu", 1),
    "e4m3": ("float8_e4m3fn", 1),
    "e5m2": ("float8_e5m2", 1),
    "bf16": ("bfloat16", 2),
    "bool": ("bool", 1),
    **{f"f{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    **{f"i{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}

# Other types in which libraries hold the same bits.
SPELLINGS = {"e2m1": "float4_e2m1fn_x2", "e8m0": "uint8"}


@dataclass
class Tensor:
    name: str
    format: str
    shape: list[int]
    # The strides and the offset count elements.
    strides: list[int]
    offset: int
    # A memoryview, or a span of the GPU's memory.
    raw: Any

    @classmethod
    def described(cls, description: dict[str, Any], file: Any) -> Tensor:
        start, size = description.pop("start"), description.pop("bytes")
        return cls(**description, raw=file[start : start + size])

    @property
    def is_on_gpu(self) -> bool:
        return not isinstance(self.raw, memoryview)

    @property
    def dtype(self) -> str:
        return FORMATS[self.format][0]

    @property
    def item_bytes(self) -> int:
        return FORMATS[self.format][1]

    @property
    def byte_strides(self) -> tuple[int, ...]:
        return tuple(stride * self.item_bytes for stride in self.strides)

    def in_numpy(self, dtype: Any = None) -> Any:
        """A NumPy array that shares the memory."""
        import numpy

        if dtype is None and self.dtype.startswith(("bfloat", "float8")):
            # This teaches NumPy the names.
            __import__("ml_dtypes")
        start = self.offset * self.item_bytes
        return numpy.ndarray(self.shape, dtype or self.dtype, self.raw, start, self.byte_strides)

    def in_torch(self, whole: Any = None, dtype: Any = None) -> Any:
        """A PyTorch tensor that shares the memory, or that of `whole`, a copy of its bytes."""
        import torch

        if self.is_on_gpu:
            whole = torch.as_tensor(self.raw, device="cuda")
        elif whole is None:
            whole = torch.frombuffer(self.raw, dtype=torch.uint8)
        flat = whole.view(dtype or getattr(torch, self.dtype))
        return flat.as_strided(self.shape, self.strides, self.offset)
