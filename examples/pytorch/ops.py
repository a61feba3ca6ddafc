"""PyTorch's operators, with their inputs in the order of ulpscope's catalog."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

# By default cuBLAS may add up partial products in 16 bits, which is a finding.
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


def along_rows(function: Callable[..., Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x, dim=-1)


softmax = along_rows(torch.softmax)
log_softmax = along_rows(torch.log_softmax)
cumsum = along_rows(torch.cumsum)
l2_normalize = along_rows(functional.normalize)
sum = along_rows(torch.sum)
mean = along_rows(torch.mean)
var = along_rows(torch.var)
amax = along_rows(torch.amax)
logsumexp = along_rows(torch.logsumexp)
matmul = torch.matmul
linear = functional.linear


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, eps)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


def cross_entropy(x: Tensor, target: Tensor) -> Tensor:
    return functional.cross_entropy(x, target, reduction="none")


def swiglu(a: Tensor, b: Tensor) -> Tensor:
    return functional.silu(a) * b


def geglu(a: Tensor, b: Tensor) -> Tensor:
    return functional.gelu(a, approximate="tanh") * b


def attend(backend: SDPBackend, *, is_causal: bool) -> Callable[[Tensor, Tensor, Tensor, float], Tensor]:
    def run(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        q, k, v = (each.clone(memory_format=torch.contiguous_format)[None] for each in (q, k, v))
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(q, k, v, scale=scale, is_causal=is_causal)[0]

    return run


math = attend(SDPBackend.MATH, is_causal=False)
causal_math = attend(SDPBackend.MATH, is_causal=True)
efficient = attend(SDPBackend.EFFICIENT_ATTENTION, is_causal=False)
causal_efficient = attend(SDPBackend.EFFICIENT_ATTENTION, is_causal=True)
flash = attend(SDPBackend.FLASH_ATTENTION, is_causal=False)
causal_flash = attend(SDPBackend.FLASH_ATTENTION, is_causal=True)
