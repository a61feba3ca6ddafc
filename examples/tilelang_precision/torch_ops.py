"""The table's PyTorch row."""

from collections.abc import Callable

import torch


def operator(name: str) -> Callable[..., torch.Tensor]:
    if name == "inv_sqrt":
        return lambda x: 1 / torch.sqrt(x)
    function: Callable[..., torch.Tensor] = getattr(torch, name)
    return function
