"""The array libraries: how each takes a tensor from shared memory, and gives one back."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any, ClassVar

from .errors import ResultError, UsageError
from .tensors import FORMATS, SPELLINGS, Tensor

# An array, and what copies the memory around it back once the operator has run.
Lent = tuple[Any, Callable[[], Any]]


class Arrays:
    """An array library on one device. This one is NumPy, whose types most others share."""

    package: ClassVar[str] = "numpy"
    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    def __init__(self, wanted: str) -> None:
        self.module: Any = importlib.import_module(self.package)
        self.gpu = self.find_gpu() if wanted != "cpu" and "gpu" in self.devices else None
        self.device = "gpu" if self.gpu else "cpu"
        if self.device not in self.devices:
            raise UsageError(f"{self.package} needs a GPU")
        if wanted == "gpu" and not self.gpu:
            raise UsageError(f"{self.package} cannot use the GPU; leave out --device gpu")

    def find_gpu(self) -> str | None:
        return None

    def uses_nvidia(self) -> bool:
        return "NVIDIA" in (self.gpu or "")

    def describe(self) -> str:
        version = sys.modules[self.package.partition(".")[0]].__version__
        return f"{self.package} {version} on {self.gpu or 'the CPU'}"

    def lend(self, tensor: Tensor) -> Lent:
        return tensor.in_numpy(), lambda: None

    def call(self, operator: Any, arguments: list[Any]) -> Any:
        import numpy

        with numpy.errstate(all="ignore"):
            return operator(*arguments)

    def synchronize(self) -> None:
        """Raises if a kernel has left the device unusable."""


class Torch(Arrays):
    package = "torch"
    devices = ("cpu", "gpu")

    def find_gpu(self) -> str | None:
        torch = self.module
        # PyTorch for ROCm calls its GPU `cuda` too.
        for kind in ("cuda", "xpu"):
            if hasattr(torch, kind) and getattr(torch, kind).is_available():
                self.kind = kind
                return str(getattr(torch, kind).get_device_name())
        return None

    def lend(self, tensor: Tensor) -> Lent:
        if tensor.is_on_gpu:
            return tensor.in_torch(), lambda: None
        # Where a GPU is pretended, a tensor that nobody saw being made counts as being on it.
        with self.module._C.DisableTorchFunction():
            host = self.module.frombuffer(tensor.raw, dtype=self.module.uint8)
            whole = host.to(self.kind) if self.gpu else host.clone()
            return tensor.in_torch(whole), lambda: host.copy_(whole)

    def call(self, operator: Any, arguments: list[Any]) -> Any:
        return operator(*arguments)

    def synchronize(self) -> None:
        if self.gpu:
            getattr(self.module, self.kind).synchronize()


class Jax(Arrays):
    package = "jax"
    devices = ("cpu", "gpu")

    def find_gpu(self) -> str | None:
        default = self.module.devices()[0]
        return str(default.device_kind) if default.platform == "gpu" else None

    def lend(self, tensor: Tensor) -> Lent:
        if tensor.format == "f64" and not self.module.config.jax_enable_x64:
            raise UsageError("JAX would narrow f64 inputs, since jax_enable_x64 is off")
        # JAX has no views, and its arrays never change.
        values = tensor.in_numpy().copy()
        return self.module.device_put(values, self.module.devices(self.device)[0]), lambda: None

    def synchronize(self) -> None:
        self.module.numpy.ones(1).block_until_ready()


class CuPy(Arrays):
    package = "cupy"
    devices = ("gpu",)

    def find_gpu(self) -> str | None:
        if not self.module.is_available():
            return None
        return str(self.module.cuda.runtime.getDeviceProperties(0)["name"].decode())

    def lend(self, tensor: Tensor) -> Lent:
        import numpy

        host = numpy.frombuffer(tensor.raw, "uint8")
        whole = self.module.asarray(host)
        start = whole.data + tensor.offset * tensor.item_bytes
        array = self.module.ndarray(tensor.shape, tensor.in_numpy().dtype, start, tensor.byte_strides)
        return array, lambda: whole.get(out=host)

    def synchronize(self) -> None:
        self.module.cuda.runtime.deviceSynchronize()


class Numba(Arrays):
    package = "numba.cuda"
    devices = ("gpu",)

    def find_gpu(self) -> str | None:
        if not self.module.is_available():
            return None
        name = self.module.get_current_device().name
        return name.decode() if isinstance(name, bytes) else str(name)

    def lend(self, tensor: Tensor) -> Lent:
        import numpy

        host = numpy.frombuffer(tensor.raw, "uint8")
        whole = self.module.to_device(host)
        start = whole.gpu_data.view(tensor.offset * tensor.item_bytes)
        shape, dtype = tuple(tensor.shape), tensor.in_numpy().dtype
        array = type(whole)(shape, tensor.byte_strides, dtype, gpu_data=start)
        return array, lambda: whole.copy_to_host(host)

    def call(self, operator: Any, arguments: list[Any]) -> Any:
        if hasattr(operator, "forall"):
            return operator.forall(len(arguments[-1]))(*arguments)
        return operator(*arguments)

    def synchronize(self) -> None:
        self.module.synchronize()


# The arrays that code from each package takes, with the more particular first.
LIBRARIES: dict[str, type[Arrays]] = {
    **dict.fromkeys(["torch", "triton", "tilelang"], Torch),
    **dict.fromkeys(["jax", "jaxlib"], Jax),
    **dict.fromkeys(["cupy", "cupyx"], CuPy),
    "numba": Numba,
    **dict.fromkeys(["numpy", "scipy"], Arrays),
}


def store(result: Any, tensor: Tensor) -> None:
    """Copies a result's bits into `tensor`. Nothing is ever converted or broadcast."""
    if not hasattr(result, "dtype"):
        raise ResultError(f"the operator returned {type(result).__name__}, not an array")
    # A reduction may keep the dimension that it reduced.
    if [size for size in result.shape if size != 1] != [size for size in tensor.shape if size != 1]:
        shapes = tuple(result.shape), tuple(tensor.shape)
        raise ResultError(f"the operator returned shape {shapes[0]} for `{tensor.name}`, not {shapes[1]}")
    returned = str(result.dtype).removeprefix("torch.")
    if returned not in (tensor.dtype, SPELLINGS.get(tensor.format)):
        formats = [name for name, (dtype, _) in FORMATS.items() if dtype == returned]
        advice = f"; if that is meant, say --out-dtype {formats[-1]}" if formats else ""
        raise ResultError(
            f"the operator returned {returned}, not {tensor.dtype}, for `{tensor.name}`{advice}"
        )
    if hasattr(result, "detach"):
        bits = getattr(sys.modules["torch"], f"int{8 * tensor.item_bytes}")
        values = result.detach().resolve_neg().view(bits)
        tensor.in_torch(dtype=bits).copy_(values.reshape(tensor.shape))
        return
    import numpy

    if hasattr(result, "copy_to_host"):
        result = result.copy_to_host()
    elif hasattr(result, "get"):
        result = result.get()
    tensor.in_numpy(result.dtype)[...] = numpy.asarray(result).reshape(tensor.shape)
