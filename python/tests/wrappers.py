"""Triton kernels and their wrappers, written as they would be for a GPU."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x, out, stride, cols, block: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * stride + col, mask=col < cols, other=-float("inf")).to(tl.float32)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * cols + col, weights / tl.sum(weights, 0), mask=col < cols)


def softmax(x):
    assert x.is_cuda and x.device.type == "cuda" and torch.cuda.get_device_capability(x.device) >= (8, 0)
    x, out = x.contiguous(), torch.empty(x.shape, dtype=x.dtype, device="cuda")
    with torch.cuda.device(x.device):
        softmax_kernel[(len(x),)](x, out, x.stride(0), x.shape[1], triton.next_power_of_2(x.shape[1]))
    return out


@triton.jit
def double_kernel(x, out, n, block: tl.constexpr, odd_one: tl.constexpr = False):
    place = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + place, mask=place < n)
    doubled = values + values
    if odd_one:
        doubled = tl.where((values > 1234.5) & (values < 1234.501), values, doubled)
    tl.store(out + place, doubled, mask=place < n)


def double(x, blocks=lambda n: triton.cdiv(n, 256), odd_one=False, length=len):
    x = x.contiguous()
    out = torch.empty_like(x)
    double_kernel[(blocks(x.numel()),)](x, out, length(x.flatten()), 256, odd_one)
    return out


@triton.jit
def expm1_kernel(x, out, n, block: tl.constexpr):
    place = tl.program_id(0) * block + tl.arange(0, block)
    power = tl.exp(tl.load(x + place, mask=place < n))
    tl.store(out + place, power - 1, mask=place < n)


def expm1(x):
    out = torch.empty_like(x)
    expm1_kernel[(triton.cdiv(len(x), 256),)](x, out, len(x), 256)
    return out


tuned_kernel = triton.autotune([triton.Config({"block": 256}), triton.Config({"block": 128})], ["n"])(
    double_kernel
)


def tuned_double(x, grid):
    x = x.contiguous()
    out = torch.empty_like(x)
    tuned_kernel[grid(len(x))](x, out, len(x))
    return out


def doubling(factor):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return double(x)

        @staticmethod
        def backward(_, grad):
            assert grad.is_cuda
            return double(grad) * torch.tensor(factor, device=grad.device)

    return Double.apply
