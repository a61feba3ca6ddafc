"""Serves Python operators to ulpscope over the protocol in docs/protocol.md.

It moves bits between shared memory and an array library, and judges nothing.
Its one argument is the array library's name, or `auto`.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import ctypes
import importlib
import mmap
import os
import re
import sys
import traceback
import types
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

ALIASES = {"np": "numpy", "jnp": "jax.numpy", "cp": "cupy", "F": "torch.nn.functional"}

# Each format's name in the array libraries, and its size in bytes.
FORMATS = {
    "e4m3": ("float8_e4m3fn", 1),
    "e5m2": ("float8_e5m2", 1),
    "bf16": ("bfloat16", 2),
    "bool": ("bool", 1),
    **{f"f{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    **{f"i{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}

# Pinning smaller memory costs more than it saves.
PIN_FROM_BYTES = 1 << 20


class RefusalError(Exception):
    """A problem that needs no traceback to be understood."""


class ResultError(RefusalError):
    """The operator ran, but returned something other than it should."""


class Arrays:
    """An array library on one device. This one is NumPy, whose types most others share."""

    package: ClassVar[str] = "numpy"
    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    def __init__(self, wanted: str, formats: list[str]) -> None:
        self.module: Any = importlib.import_module(self.package)
        self.formats = formats
        self.gpu = self.find_gpu() if wanted != "cpu" and "gpu" in self.devices else None
        self.device = "gpu" if self.gpu else "cpu"
        if self.device not in self.devices:
            raise RefusalError(f"{self.package} needs a GPU")
        if wanted == "gpu" and not self.gpu:
            raise RefusalError(f"{self.package} cannot use the GPU; leave out --device gpu")

    def find_gpu(self) -> str | None:
        return None

    def describe(self) -> str:
        version = sys.modules[self.package.partition(".")[0]].__version__
        return f"{self.package} {version} on {self.gpu or 'the CPU'}"

    def wrap(self, raw: memoryview, dtype: str) -> Any:
        """An array on the host that shares `raw`."""
        import numpy

        if dtype.startswith(("bfloat", "float8")):
            # This teaches NumPy the names.
            importlib.import_module("ml_dtypes")
        return numpy.frombuffer(raw, dtype)

    def upload(self, array: Any) -> Any:
        return array

    def call(self, operator: Any, arguments: list[Any], output: Any) -> Any:
        import numpy

        with numpy.errstate(all="ignore"):
            return operator(*arguments)

    def synchronize(self) -> None:
        """Raises if a kernel has left the device unusable."""


class Torch(Arrays):
    package = "torch"
    devices = ("cpu", "gpu")

    def __init__(self, wanted: str, formats: list[str]) -> None:
        super().__init__(wanted, formats)
        if dynamo := sys.modules.get("torch._dynamo"):
            dynamo.reset()
            # Past its limit torch.compile would quietly run the eager code instead.
            if hasattr(dynamo.config, "fail_on_recompile_limit_hit"):
                dynamo.config.fail_on_recompile_limit_hit = True

    def find_gpu(self) -> str | None:
        return self.module.cuda.get_device_name() if self.module.cuda.is_available() else None

    def wrap(self, raw: memoryview, dtype: str) -> Any:
        return self.module.frombuffer(raw, dtype=getattr(self.module, dtype))

    def upload(self, array: Any) -> Any:
        return array.cuda() if self.gpu else array

    def call(self, operator: Any, arguments: list[Any], output: Any) -> Any:
        return operator(*arguments)

    def synchronize(self) -> None:
        if self.gpu:
            self.module.cuda.synchronize()


class Jax(Arrays):
    package = "jax"
    devices = ("cpu", "gpu")

    def __init__(self, wanted: str, formats: list[str]) -> None:
        super().__init__(wanted, formats)
        # Without this, JAX narrows 64-bit inputs in silence.
        self.module.config.update("jax_enable_x64", any(name.endswith("64") for name in formats))

    def find_gpu(self) -> str | None:
        default = self.module.devices()[0]
        return str(default.device_kind) if default.platform == "gpu" else None

    def upload(self, array: Any) -> Any:
        return self.module.device_put(array, self.module.devices(self.device)[0])

    def synchronize(self) -> None:
        self.module.numpy.ones(1).block_until_ready()


class CuPy(Arrays):
    package = "cupy"
    devices = ("gpu",)

    def find_gpu(self) -> str | None:
        if not self.module.is_available():
            return None
        return str(self.module.cuda.runtime.getDeviceProperties(0)["name"].decode())

    def upload(self, array: Any) -> Any:
        return self.module.asarray(array)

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

    def upload(self, array: Any) -> Any:
        return self.module.to_device(array)

    def call(self, operator: Any, arguments: list[Any], output: Any) -> Any:
        if not hasattr(operator, "forall"):
            return operator(*arguments)
        result = self.upload(output)
        operator.forall(len(result))(*arguments, result)
        return result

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


def packages_of(values: Iterable[Any]) -> list[str]:
    """Which of LIBRARIES these modules, functions and objects come from."""
    homes = set()
    for value in values:
        named = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", "")
        homes |= {str(home).partition(".")[0] for home in (named, type(value).__module__)}
    return [package for package in LIBRARIES if package in homes]


def likely_libraries(operator: Any, namespace: dict[str, Any]) -> list[type[Arrays]]:
    """The libraries that the operator names, then those that its file names, then those it loaded."""
    code = getattr(operator, "__code__", None)
    named = [getattr(operator, "__globals__", {}).get(name) for name in (code.co_names if code else ())]
    packages = packages_of([operator, *named]) + packages_of(namespace.values())
    if not packages and "__file__" in namespace:
        packages = [package for package in LIBRARIES if package in sys.modules]
    if "numba" in packages:
        # numba compiles for the CPU too.
        packages = [package for package in packages if package != "numba" or "numba.cuda" in sys.modules]
        packages.append("numpy")
    return list(dict.fromkeys(LIBRARIES[package] for package in packages)) or [Arrays]


def import_file(path: str) -> types.ModuleType:
    """Runs a file once, as a module, and leaves no __pycache__ beside it."""
    path = os.path.abspath(path)
    name = "ulpscope_" + re.sub(r"\W", "_", os.path.basename(path).removesuffix(".py"))
    if name not in sys.modules:
        module = types.ModuleType(name)
        module.__file__ = path
        sys.path.insert(0, os.path.dirname(path))
        sys.modules[name] = module
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    return sys.modules[name]


def evaluate(text: str) -> tuple[Any, dict[str, Any]]:
    """The value of `EXPRESSION`, `FILE.py:EXPRESSION` or `MODULE:EXPRESSION`, and the names it saw."""
    namespace: dict[str, Any] = {}
    if match := re.fullmatch(r"(?!lambda\b)([^:]+\.py|[\w.]+):(.*)", text):
        home, text = match.groups()
        namespace |= vars(import_file(home) if home.endswith(".py") else importlib.import_module(home))
    elif text.endswith(".py"):
        raise RefusalError(f"name the callable too: {text}:NAME")
    tree = ast.parse(text.strip(), "<operator>", "eval")
    nodes = list(ast.walk(tree))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)} | set(vars(builtins))
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    roots = {node.id for node in nodes if isinstance(node, ast.Name)} - bound - set(namespace)
    for root in roots:
        try:
            namespace[root] = importlib.import_module(ALIASES.get(root, root))
        except ModuleNotFoundError as error:
            raise RefusalError(f"`{root}` is not defined, and {sys.executable} says: {error}") from None
    # A package need not import its own submodules.
    for node in reversed(nodes):
        path = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else []
        if path and path[0] in roots and all(part.isidentifier() for part in path):
            try:
                eval(".".join(path), namespace)
            except AttributeError:
                with contextlib.suppress(ModuleNotFoundError):
                    importlib.import_module(".".join([namespace[path[0]].__name__, *path[1:]]))
    operator = eval(compile(tree, "<operator>", "eval"), dict(namespace))
    if not callable(operator):
        raise RefusalError(f"`{text}` is not callable: it is of type {type(operator).__name__}")
    return operator, namespace


def download(result: Any, raw: memoryview, dtype: str, length: int) -> None:
    """Copies a result's bits into `raw`. Nothing is ever converted or broadcast."""
    if not hasattr(result, "dtype"):
        raise ResultError(f"the operator returned {type(result).__name__}, not an array")
    if tuple(result.shape) != (length,):
        raise ResultError(f"the operator returned shape {tuple(result.shape)} for shape ({length},)")
    returned = str(result.dtype).removeprefix("torch.")
    if returned != dtype:
        advice = [f"; if that is meant, say --out-dtype {k}" for k, v in FORMATS.items() if v[0] == returned]
        raise ResultError(f"the operator returned {returned}, not {dtype}{''.join(advice)}")
    if hasattr(result, "detach"):
        sys.modules["torch"].frombuffer(raw, dtype=result.dtype).copy_(result.detach())
        return
    import numpy

    target = numpy.frombuffer(raw, result.dtype)
    if hasattr(result, "copy_to_host"):
        result.copy_to_host(target)
    elif hasattr(result, "get"):
        result.get(out=target)
    else:
        target[:] = numpy.asarray(result)


class Memory:
    """The shared files, each mapped once."""

    def __init__(self) -> None:
        self.maps: dict[str, mmap.mmap] = {}
        self.pinned: set[str] = set()

    def view(self, path: str) -> memoryview:
        if path not in self.maps:
            with open(path, "r+b") as file:
                self.maps[path] = mmap.mmap(file.fileno(), 0)
        return memoryview(self.maps[path])

    def pin(self, path: str) -> None:
        """Lets the GPU reach a file directly. Copies are only slower if the driver refuses."""
        shared = self.maps[path]
        if path not in self.pinned and len(shared) >= PIN_FROM_BYTES:
            self.pinned.add(path)
            address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(shared)))
            ctypes.CDLL("libcuda.so.1").cuMemHostRegister_v2(address, ctypes.c_size_t(len(shared)), 1)


class Subject:
    """One loaded operator. Its first batch decides which library's arrays it gets."""

    def __init__(self, request: str) -> None:
        self.wanted, self.output, inputs, text = request.split(" ", 3)
        self.inputs = [(item.removesuffix(":arg"), item.endswith(":arg")) for item in inputs.split(",")]
        self.operator, namespace = evaluate(text)
        chosen = sys.argv[1]
        self.libraries = (
            likely_libraries(self.operator, namespace) if chosen == "auto" else [LIBRARIES[chosen]]
        )
        self.arrays: Arrays | None = None

    def choose(self, length: int, memory: memoryview, offsets: list[int]) -> Arrays:
        errors = []
        for library in self.libraries:
            try:
                arrays = library(self.wanted, [self.output, *(name for name, _ in self.inputs)])
                self.compute(arrays, length, memory, offsets)
            except ResultError:
                # The operator took these arrays, so other arrays would test something else.
                raise
            except Exception as error:
                errors.append(error)
            else:
                return arrays
        raise errors[0]

    def compute(self, arrays: Arrays, length: int, memory: memoryview, offsets: list[int]) -> None:
        def column(offset: int, name: str, count: int) -> memoryview:
            return memory[offset : offset + count * FORMATS[name][1]]

        arguments = []
        for (name, by_value), offset in zip(self.inputs, offsets[1:], strict=True):
            array = arrays.wrap(column(offset, name, 1 if by_value else length), FORMATS[name][0])
            arguments.append(array.item() if by_value else arrays.upload(array))
        raw, dtype = column(offsets[0], self.output, length), FORMATS[self.output][0]
        download(arrays.call(self.operator, arguments, arrays.wrap(raw, dtype)), raw, dtype, length)


def explain(error: BaseException) -> str:
    """Prints the part of a traceback that is the user's, and returns one line about it."""
    if isinstance(error, RefusalError):
        return str(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    if frames:
        traceback.print_exception(type(error), error, frames)
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]


def answers(requests: Iterable[str]) -> Iterator[str]:
    memory, subject = Memory(), None
    for line in requests:
        verb, number, request = line.rstrip("\n").split(" ", 2)
        try:
            if verb == "load":
                subject = None
                subject = Subject(request)
            elif subject:
                length, *places, path = request.split(" ", len(subject.inputs) + 2)
                batch = (int(length), memory.view(path), [int(place) for place in places])
                if subject.arrays:
                    if subject.arrays.gpu:
                        memory.pin(path)
                    subject.compute(subject.arrays, *batch)
                else:
                    subject.arrays = subject.choose(*batch)
                    yield f"device {subject.arrays.device} {subject.arrays.describe()}"
        except Exception as error:
            message = explain(error)
            if subject and subject.arrays:
                # If this raises, the process ends and ulpscope starts another.
                subject.arrays.synchronize()
            yield f"fault {number} {message}"
        else:
            yield f"done {number}"


def main() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # The operator gets neither the requests as its input nor a way to garble the answers.
    with open(os.dup(0), encoding="utf-8") as requests, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        channel = os.dup(1)
        for answer in answers(requests):
            os.write(channel, f"@ulpscope {answer}\n".encode(errors="replace"))


if __name__ == "__main__":
    main()
