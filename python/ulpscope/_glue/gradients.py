"""Turns an operator into its backward pass, by the library's own automatic differentiation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .arrays import Arrays, Jax, Torch
from .errors import ResultError, UsageError


def first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple | list) else result


def with_torch(
    torch: Any, operator: Any, grad: Any, inputs: list[Any], wanted: list[int], note: Callable[[str], None]
) -> Any:
    # Backward passes commonly save memory by overwriting what they were given, so they get copies.
    def copy(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        layout = value.storage_offset(), value.shape, value.stride()
        return value.new_empty(0).set_(value.untyped_storage().clone(), *layout)

    own = [copy(value) for value in [grad, *inputs]]
    leaves = [own[1 + index].requires_grad_() for index in wanted]
    with torch.enable_grad():
        result = first(operator(*own[1:]))
    if not getattr(result, "requires_grad", False):
        raise ResultError("the operator's result has no gradient: autograd does not know how it was made")
    gradients = torch.autograd.grad(result, leaves, own[0].reshape(result.shape))
    for place, (before, after) in enumerate(zip([grad, *inputs], own, strict=True)):
        if isinstance(before, torch.Tensor):
            bits = getattr(torch, f"int{8 * before.element_size()}")
            if not torch.equal(before.view(bits), after.detach().view(bits)):
                note(f"the backward pass overwrites {f'argument {place}' if place else 'its gradient'}")
    return gradients


def with_jax(jax: Any, operator: Any, grad: Any, inputs: list[Any], wanted: list[int]) -> Any:
    def forward(*values: Any) -> Any:
        given = dict(zip(wanted, values, strict=True))
        return first(operator(*(given.get(index, value) for index, value in enumerate(inputs))))

    result, pull_back = jax.vjp(forward, *(inputs[index] for index in wanted))
    return pull_back(grad.reshape(result.shape))


def backward(arrays: Arrays, operator: Any, count: int, note: Callable[[str], None]) -> Callable[..., Any]:
    """A function of the result's gradient and the inputs. It gives the gradients of `count` inputs."""

    def run(grad: Any, *inputs: Any) -> Any:
        floats = [index for index, value in enumerate(inputs) if "float" in str(getattr(value, "dtype", ""))]
        if isinstance(arrays, Torch):
            return with_torch(arrays.module, operator, grad, list(inputs), floats[:count], note)
        if isinstance(arrays, Jax):
            return with_jax(arrays.module, operator, grad, list(inputs), floats[:count])
        raise UsageError(f"--backward needs PyTorch or JAX, and {arrays.package} has no gradients")

    return run
