"""Live callables, with NumPy."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import ulpscope

QUICK = {"quick": True}
NEAR_FOUR = {"dtype": np.float16, "range": (3.99, 4.01)}


def kinds(operator, function, **options):
    return [finding.kind for finding in ulpscope.check(operator, function, raises=False, **options).findings]


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def test_a_closure_passes():
    root = np.sqrt
    report = ulpscope.check(lambda x: root(x), "sqrt", dtype=np.float16, max_ulp=0.5)
    assert report.passed
    assert report.data["kernels"][0]["inputs"] == 65536


def test_a_failure_has_its_case_as_arrays():
    def expm1(x):
        return np.exp(x) - 1

    with pytest.raises(ulpscope.CheckFailedError, match="FAIL expm1  ulp") as failure:
        ulpscope.check(expm1, range=(1e-9, 1), **QUICK)
    (finding,) = failure.value.findings
    assert "replay" not in str(failure.value)
    assert finding.inputs["x"].dtype == np.float32
    assert expm1(**failure.value.inputs) == finding.got["out"] != finding.want["out"]


def test_a_tensor_case_shrinks_and_shows_again():
    def unshifted(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    ulpscope.check(softmax, **QUICK)
    with pytest.raises(ulpscope.CheckFailedError) as failure:
        ulpscope.check(unshifted, "softmax", **QUICK)
    x = failure.value.inputs["x"]
    assert x.size <= 2
    with np.errstate(all="ignore"):
        assert not np.allclose(unshifted(x), softmax(x))


def test_indices_scalars_and_several_results():
    def cross_entropy(x, target):
        assert target.dtype == np.int64
        x = x.astype(np.float64) - x.max(-1, keepdims=True)
        return (np.log(np.exp(x).sum(-1)) - x[np.arange(len(x)), target]).astype(np.float32)

    def extremes(x, scale):
        assert isinstance(scale, float)
        return x.max(-1) * np.float32(scale), x.min(-1)

    ulpscope.check(cross_entropy, **QUICK)
    formula = "x[rows,cols], scale -> high[rows], low[rows]: high = max[cols](x) * scale; low = min[cols](x)"
    ulpscope.check(extremes, formula, **QUICK)
    assert kinds(lambda x, scale: extremes(x, scale)[::-1], formula, **QUICK)


def test_a_changed_input_is_a_clobber_unless_declared():
    def in_place(x):
        return np.sqrt(x, out=x)

    assert kinds(in_place, "sqrt", **QUICK) == ["clobber"]
    assert kinds(in_place, "sqrt", args="inout", **QUICK) == []
    assert kinds(lambda out, x: np.sqrt(x, out=out), "sqrt", args="out,in", **QUICK) == []


def test_a_view_may_be_refused_but_not_misread():
    def refuses(x):
        if not x.flags.c_contiguous:
            raise ValueError("only contiguous arrays")
        return softmax(x)

    def ignores_strides(x):
        dense = (x.shape[1] * x.itemsize, x.itemsize)
        return softmax(np.lib.stride_tricks.as_strided(x, x.shape, dense))

    assert kinds(refuses, "softmax", **QUICK) == []
    assert kinds(ignores_strides, "softmax", **QUICK)


def test_a_size_may_be_refused_but_not_a_value():
    def refuses(objects):
        def operator(x):
            if objects(x):
                raise ValueError("not this")
            return softmax(x)

        return operator

    assert kinds(refuses(lambda x: x.shape[1] > 1000), "softmax", **QUICK) == []
    assert kinds(refuses(lambda x: (x < -100).any()), "softmax", **QUICK) == ["fault"]


def test_a_crash_is_a_finding():
    def crashes(x):
        return ctypes.string_at(0) if (x == 4).any() else np.sqrt(x)

    (finding,) = ulpscope.check(crashes, "sqrt", raises=False, **NEAR_FOUR).findings
    assert "SIGSEGV" in finding.message
    assert finding.inputs["x"] == 4


def test_a_hang_is_a_finding_and_leaves_no_process(tmp_path):
    def hangs(x):
        if (x == 4).any():
            with (tmp_path / "started").open("a") as file:
                print(os.getpid(), subprocess.Popen(["sleep", "60"]).pid, file=file)
            time.sleep(60)
        return np.sqrt(x)

    assert kinds(hangs, "sqrt", timeout=2, **NEAR_FOUR) == ["timeout"]
    for pid in (tmp_path / "started").read_text().split():
        state = Path(f"/proc/{pid}/stat")
        assert not state.exists() or " Z " in state.read_text()


def test_what_cannot_run_is_an_error():
    with pytest.raises(ulpscope.CouldNotRunError, match=r"x\.no_such_method\(\)"):
        ulpscope.check(lambda x: x.no_such_method(), "sqrt")
    with pytest.raises(ulpscope.CouldNotRunError, match="max-ulps"):
        ulpscope.check(np.sqrt, max_ulps=1)


def test_terms_may_be_tables():
    def flushes(x):
        return np.where(x == 4, 0, np.sqrt(x)).astype(x.dtype)

    assert kinds(flushes, "sqrt", **NEAR_FOUR) == ["ulp"]
    assert kinds(flushes, "sqrt", region=[{"x": "4..4", "or_abs": 2.0}], **NEAR_FOUR) == []


def test_sweep_and_compare():
    assert ulpscope.sweep(np.sqrt, range=(1, 1.01)).data["kernels"][0]["exhaustive"]
    comparison = ulpscope.compare(
        [np.tanh, lambda x: np.sinh(x) / np.cosh(x), "tanh.f32"], "tanh", count=1000
    )
    assert [row["name"] for row in comparison.data["kernels"]] == ["numpy.tanh", "<lambda>", "tanh.f32"]
    assert "&lt;lambda&gt;" in comparison._repr_html_()


def test_a_report_shows_in_a_notebook():
    assert "&lt;svg" in ulpscope.check(np.sqrt, **QUICK)._repr_html_()
