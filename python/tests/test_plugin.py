"""Snapshots under pytest."""

import pytest

TESTS = """
import numpy as np, pytest, ulpscope

@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_root(dtype, ulpscope_snapshot):
    ulpscope.check(lambda x: ROOT, "sqrt", dtype=dtype, quick=True, range=None, snapshot=ulpscope_snapshot)
"""


def test_snapshots_are_needed_written_and_held_to(pytester):
    pytest.importorskip("xdist")

    def run(root, *flags):
        pytester.makepyfile(test_ops=TESTS.replace("ROOT", root))
        return pytester.runpytest_subprocess("-p", "no:ulpscope", "-p", "ulpscope.pytest_plugin", *flags)

    missing = run("np.sqrt(x)")
    missing.assert_outcomes(failed=2)
    missing.stdout.fnmatch_lines(["*--ulpscope-update*"])
    run("np.sqrt(x)", "--ulpscope-update", "-n", "2").assert_outcomes(passed=2)
    assert len(list(pytester.path.glob("snapshots/test_ops/*"))) == 2
    run("np.sqrt(x)", "-n", "2").assert_outcomes(passed=2)
    run("np.where((x > 1) & (x < 9), np.nextafter(np.sqrt(x), x), np.sqrt(x))").assert_outcomes(failed=2)
