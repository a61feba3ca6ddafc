"""One loaded operator, and the calls that ulpscope makes of it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .arrays import LIBRARIES, Arrays, store
from .errors import KernelError, ResultError
from .gradients import backward
from .operators import Found, likely_libraries
from .tensors import Tensor

# Each length and scalar may be a new compilation. Past its limit torch.compile would run the eager code.
MAX_RECOMPILATIONS = 1 << 10


def prepare_compiler() -> None:
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
        for name in ("recompile_limit", "cache_size_limit", "accumulated_recompile_limit"):
            if hasattr(dynamo.config, name):
                setattr(dynamo.config, name, MAX_RECOMPILATIONS)
        if hasattr(dynamo.config, "fail_on_recompile_limit_hit"):
            dynamo.config.fail_on_recompile_limit_hit = True


def compilations() -> int:
    """How many graphs torch.compile has made."""
    utilities = sys.modules.get("torch._dynamo.utils")
    return int(utilities.counters["stats"]["unique_graphs"]) if utilities else 0


class Subject:
    """Its first call decides which library's arrays it gets."""

    def __init__(self, found: Found, request: dict[str, Any], note: Callable[[str], None]) -> None:
        self.operator = found[0]
        self.wanted, self.is_backward, self.note = request["device"], request["backward"], note
        chosen = request["arrays"]
        self.libraries = likely_libraries(*found) if chosen == "auto" else [LIBRARIES[chosen]]
        self.arrays: Arrays | None = None
        prepare_compiler()

    def call(self, tensors: list[Tensor], request: dict[str, Any]) -> None:
        if self.arrays:
            return self.compute(self.arrays, tensors, request)
        errors = []
        for library in self.libraries:
            try:
                arrays = library(self.wanted)
                self.compute(arrays, tensors, request)
            except (ResultError, KernelError):
                # The operator took these arrays, so other arrays would test something else.
                self.arrays = arrays
                raise
            except Exception as error:
                errors.append(error)
            else:
                self.arrays = arrays
                return
        raise errors[0]

    def compute(self, arrays: Arrays, tensors: list[Tensor], request: dict[str, Any]) -> None:
        params, returned = request["params"], request["returned"]
        if hasattr(self.operator, "forall"):
            # A numba kernel returns nothing, and takes its outputs last.
            params, returned = [*params, *({"tensor": index} for index in returned)], []
        indices = dict.fromkeys(param["tensor"] for param in params if param and "tensor" in param)
        lent = {index: arrays.lend(tensors[index]) for index in indices}

        def argument(param: Any) -> Any:
            if param is None:
                return None
            ((kind, value),) = param.items()
            return lent[value][0] if kind == "tensor" else float(value) if kind == "float" else value

        operator = self.operator
        if self.is_backward:
            operator = backward(arrays, operator, len(returned), self.note)
        result = arrays.call(operator, [argument(param) for param in params])
        results = [result]
        if isinstance(result, tuple) or (isinstance(result, list) and len(returned) > 1):
            results = [value for value in result if value is not None]
        if len(results) < len(returned):
            names = ", ".join(tensors[index].name for index in returned)
            raise ResultError(f"the operator returned {len(results)} array(s) for {names}")
        for _, give_back in lent.values():
            give_back()
        for index, value in zip(returned, results, strict=False):
            store(value, tensors[index])
        if tensors[0].is_on_gpu:
            arrays.synchronize()
