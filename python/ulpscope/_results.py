"""What the program found, for Python and for notebooks."""

from __future__ import annotations

import html
import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._binary import program
from ._emulate import ACTIVE
from ._glue.tensors import FORMATS

FRAME_STYLE = "width: 100%; height: 720px; border: 0"


def numbers(value: Any) -> Any:
    """JSON spells NaN and the infinities out, and has null where nothing is promised."""
    if isinstance(value, list):
        return [numbers(item) for item in value]
    return float("nan" if value is None else value) if isinstance(value, str | None) else value


@dataclass(frozen=True)
class Finding:
    """One kind of broken promise, and the smallest case that shows it."""

    data: dict[str, Any] = field(repr=False)
    _outcome: dict[str, Any] = field(repr=False)
    _is_torch: bool = field(repr=False)

    @property
    def kind(self) -> str:
        """Such as `ulp`, `nan` or `race`."""
        return str(self.data["kind"])

    @property
    def message(self) -> str | None:
        return self.data.get("message")

    @property
    def dims(self) -> dict[str, int]:
        return dict(self.data.get("dims", {}))

    @property
    def inputs(self) -> dict[str, Any]:
        """The case by name and in order, so that `operator(*inputs.values())` shows the fault again."""
        if "tensors" not in self.data:
            length = self.data.get("length") or 1
            values = [float.fromhex(text) if "x" in text else float(text) for text in self.data["input"]]
            arrays = (self._array([value] * length, self._outcome["dtype"]) for value in values)
            return dict(zip("xyz", arrays, strict=False))
        tensors, formats = self.data["tensors"], self.data["formats"]
        labels = [label for label, _ in self.data["lines"] if label in tensors]
        return {name: self._array(numbers(tensors[name]), formats[name]) for name in [*labels, *tensors]}

    @property
    def got(self) -> dict[str, Any]:
        """What the operator gave, by the output's name."""
        return self._results("got")

    @property
    def want(self) -> dict[str, Any]:
        """The correctly rounded results, with NaN where nothing is promised."""
        return self._results("want")

    def _results(self, which: str) -> dict[str, Any]:
        if "outputs" in self.data:
            values = {name: own[which] for name, own in self.data["outputs"].items() if which in own}
        else:
            text = self.data.get(which)
            values = {"out": [float.fromhex(text) if "x" in text else text]} if text else {}
        return {name: self._array(numbers(own), "f64") for name, own in values.items()}

    def _array(self, values: Any, name: str) -> Any:
        if not isinstance(values, list):
            return values
        dtype = FORMATS[name][0]
        if self._is_torch:
            import torch

            # Where there is no GPU but `emulate` pretends one, the operator wants its tensors there.
            device = "cuda" if self._outcome["device"] == "gpu" or ACTIVE else "cpu"
            exact = torch.float64 if "float" in dtype else torch.int64
            return torch.tensor(values, dtype=exact).to(getattr(torch, dtype)).to(device)
        import numpy

        if dtype.startswith(("bfloat", "float8")):
            __import__("ml_dtypes")
        return numpy.array(values).astype(dtype)

    def __repr__(self) -> str:
        return f"Finding({self.kind!r})"


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `check` or `sweep`. `data` is what `--json` prints."""

    data: dict[str, Any]
    text: str
    _is_torch: bool

    @property
    def passed(self) -> bool:
        return all(outcome["verdict"] == "pass" for outcome in self.data["kernels"])

    @property
    def max_ulp(self) -> float:
        return float(max(outcome["max_ulp"] for outcome in self.data["kernels"]))

    @property
    def device(self) -> str:
        return str(self.data["kernels"][0]["device"])

    @property
    def notes(self) -> list[str]:
        return [note for outcome in self.data["kernels"] for note in outcome["notes"]]

    @property
    def findings(self) -> list[Finding]:
        outcomes = self.data["kernels"]
        return [Finding(own, outcome, self._is_torch) for outcome in outcomes for own in outcome["findings"]]

    def html(self) -> str:
        """A page with plots, which needs no other file."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "results.json").write_text(json.dumps(self.data))
            subprocess.run(
                [program(), "report", "results.json"], cwd=folder, capture_output=True, check=False
            )
            return Path(folder, "report.html").read_text(encoding="utf-8")

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" style="{FRAME_STYLE}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. `data` is what `--json` prints."""

    data: dict[str, Any]
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


class CheckFailedError(AssertionError):
    """A contract is broken, or a result is worse than its snapshot."""

    def __init__(self, report: Report, message: str | None = None) -> None:
        super().__init__(message or report.text)
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report, str(self))

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    @property
    def inputs(self) -> dict[str, Any]:
        """The smallest case of the first finding that has one."""
        return next(filter(None, (finding.inputs for finding in self.findings)), {})
