"""`check`, `sweep` and `compare`."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _live
from ._binary import CouldNotRunError, environment, program
from ._emulate import ACTIVE
from ._glue.arrays import Torch
from ._glue.operators import likely_libraries
from ._results import CheckFailedError, Comparison, Report
from ._words import flags, name_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A callable, or whatever names a kernel on the command line: a file, a manifest or a bundled name.
Operator = Callable[..., Any] | str | os.PathLike[str]
Range = str | tuple[float, float]

COULD_NOT_RUN = 2


class Options(TypedDict, total=False):
    """The program's flags, with `_` for `-`. A list repeats a flag. These are the usual ones."""

    dtype: Any
    out_dtype: Any
    device: Literal["auto", "cpu", "gpu"]
    backward: bool
    args: str
    arrays: Literal["torch", "jax", "cupy", "numba", "numpy"]
    config: int
    timeout: float
    multiple_of: int
    seed: int
    quick: bool
    range: Range | Sequence[Range]
    count: int
    distribution: str
    shard: str

    entry: str
    launcher: str
    grid: str
    block: int | str
    shared_bytes: int | str
    include: Sequence[str]
    define: Sequence[str]
    flags: str

    profile: Literal["strict", "ml"]
    max_ulp: float | str
    max_steps: int | str
    max_abs: float | str
    max_rel: float | str
    or_abs: float | str
    or_rel: float | str
    domain: Range | Sequence[Range] | Mapping[str, Range]
    flush_inputs: bool
    flush_outputs: bool
    zero_sign: bool
    max_length: int
    dim: str | Sequence[str] | Mapping[str, int | str | tuple[int, int]]
    compute: Any
    operands: Literal["rounded", "tf32", "exact"]
    region: Sequence[Mapping[str, Any]]
    known: Sequence[Mapping[str, Any]]


@dataclass
class Snapshot:
    """Where a check's snapshot is kept. pytest's fixture `ulpscope_snapshot` gives one for each test."""

    folder: str | os.PathLike[str]
    name: str
    update: bool = False
    uses: int = 0

    def next_name(self) -> str:
        self.uses += 1
        return self.name if self.uses == 1 else f"{self.name}.{self.uses - 1}"


def run(
    command: str, operators: Sequence[Operator], options: Mapping[str, Any]
) -> tuple[dict[str, Any], str]:
    """What the program gives as JSON, and what it prints."""
    live: dict[str, Any] = {}
    words, can_replay = [], True
    for operator in operators:
        if callable(operator):
            name, is_importable = name_of(operator)
            name += f" #{len(live) + 1}" * (name in live)
            live[name], can_replay = operator, can_replay and is_importable
            words.append(f"python:{name}")
        else:
            word = os.fspath(operator)
            words.append(f"python:{word}" if ".py:" in word and not word.startswith("python:") else word)
    options = {"device": "cpu" if ACTIVE else None, **options}
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        results = Path(folder, "results.json")
        line = [program(), command, *words, *flags(options), f"--results={results}"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        status = _live.run(line, live, folder, env=environment() | {"NO_COLOR": "1"}, **streams)
        text, complaint = (
            os.pread(file.fileno(), file.tell(), 0).decode(errors="replace") for file in (out, err)
        )
        if not 0 <= status < COULD_NOT_RUN:
            raise CouldNotRunError(complaint.strip() or f"ulpscope ended with status {status}")
        data = json.loads(results.read_text(encoding="utf-8"))
    for finding in (own for outcome in data["kernels"] for own in outcome.get("findings", ())):
        if not can_replay and (replay := finding.pop("replay", None)):
            text = "".join(line for line in text.splitlines(keepends=True) if replay not in line)
    return data, text.rstrip()


def judge(command: str, operator: Operator, options: Mapping[str, Any]) -> Report:
    data, text = run(command, [operator], options)
    is_torch = "torch" in (options.get("arrays"), type(options.get("dtype")).__module__)
    is_torch = is_torch or (callable(operator) and likely_libraries(*_live.found_as(operator))[0] is Torch)
    return Report(data, text, is_torch)


def check(
    operator: Operator,
    function: str | None = None,
    *,
    snapshot: Snapshot | None = None,
    raises: bool = True,
    **options: Unpack[Options],
) -> Report:
    """Searches for inputs on which `operator` breaks its contract, and shrinks them.

    `function` is a name from `ulpscope list`, an expression or a formula. A failure raises
    `CheckFailedError`, unless `raises` is false.
    """
    __tracebackhide__ = True
    keys: dict[str, Any] = {"function": function, **options}
    if snapshot:
        keys |= {
            "snapshots": os.fspath(snapshot.folder),
            "name": snapshot.next_name(),
            "accept": snapshot.update,
        }
    report = judge("check", operator, keys)
    if raises and not report.passed:
        raise CheckFailedError(report)
    return report


def sweep(
    operator: Operator, function: str | None = None, *, raises: bool = True, **options: Unpack[Options]
) -> Report:
    """As `check`, but judges every input. Where they are too many, it searches for longer."""
    __tracebackhide__ = True
    report = judge("sweep", operator, {"function": function, **options})
    if raises and not report.passed:
        raise CheckFailedError(report)
    return report


def compare(
    operators: Sequence[Operator], function: str | None = None, **options: Unpack[Options]
) -> Comparison:
    """Measures several implementations of one function on the same inputs, each against the first."""
    __tracebackhide__ = True
    if callable(operators) or isinstance(operators, str):
        raise TypeError("compare takes a list of operators, and then their function")
    return Comparison(*run("compare", operators, {"function": function, **options}))
