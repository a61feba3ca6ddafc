"""Triton wrappers on the CPU device."""

import functools
from pathlib import Path

import pytest
import ulpscope

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
import wrappers  # noqa: E402

ON_CPU = {"device": "cpu", "quick": True}
WRAPPERS = Path(__file__).with_name("wrappers.py")


def findings(operator, function="2*x", **options):
    report = ulpscope.check(operator, function, raises=False, **ON_CPU | options)
    return {finding.kind: finding for finding in report.findings}


def test_a_wrapper_that_asks_for_cuda_is_judged():
    report = ulpscope.check(wrappers.softmax, dtype=torch.bfloat16, dim={"cols": (33, 128)}, **ON_CPU)
    assert "H100" in report.data["kernels"][0]["hardware"]
    assert not any("CPU code" in note for note in report.notes)
    assert not torch.empty(1).is_cuda


def test_faults_of_the_launch_are_found():
    assert "unwritten" in findings(functools.partial(wrappers.double, blocks=lambda n: max(n // 256, 1)))
    stray = findings(functools.partial(wrappers.double, length=lambda x: len(x) + 1))["out_of_bounds"]
    assert "double_kernel" in stray.message


def test_boundaries_are_learned_from_the_kernel():
    assert not findings(wrappers.double)
    found = findings(functools.partial(wrappers.double, odd_one=True), quick=False)["ulp"]
    assert 1234.5 < found.inputs["x"].item() < 1234.501


def test_explain_names_python_lines(command):
    line = next(n for n, text in enumerate(WRAPPERS.read_text().splitlines(), 1) if "power - 1" in text)
    assert f"wrappers.py:{line}" in command("explain", "--python", f"{WRAPPERS}:expm1", "1e-5", status=1)


def test_each_configuration_is_judged():
    def fitting(n):
        return lambda meta: (triton.cdiv(n, meta["block"]),)

    assert not findings(functools.partial(wrappers.tuned_double, grid=fitting))
    fixed = functools.partial(wrappers.tuned_double, grid=lambda n: (triton.cdiv(n, 256),))
    assert not findings(fixed, config=0)
    assert "configuration 1" in findings(fixed)["unwritten"].message


def test_gradients_are_judged_and_library_code_is_named():
    options = {"backward": True, "dim": {"cols": (16, 64)}}
    report = ulpscope.check(wrappers.doubling(1.0), "2*x", **ON_CPU, **options)
    assert any("CPU code" in note and "mul" in note for note in report.notes)
    assert "ulp" in findings(wrappers.doubling(1.001), **options)


def test_emulate_runs_tests_that_were_written_for_a_gpu():
    with ulpscope.emulate():
        assert torch.cuda.is_available()
        host = torch.randn(3, 40, generator=torch.Generator().manual_seed(0))
        x = host.cuda()
        assert (host.is_cuda, x.is_cuda, x.cpu().is_cuda, x.to(x.device) is x) == (False, True, False, True)
        assert x.data_ptr() != host.data_ptr()
        torch.testing.assert_close(wrappers.softmax(x).cpu(), host.softmax(-1))
        with torch.device("cuda"):
            assert torch.nn.Linear(2, 2).weight.is_cuda
        assert torch.nn.Linear(2, 2).to("cuda")(x[:, :2]).is_cuda
        with pytest.raises(ulpscope.KernelError, match="out_of_bounds"):
            wrappers.double(x, length=lambda x: len(x) + 1)
        assert ulpscope.check(wrappers.double, "2*x", quick=True).device == "cpu"
    assert not host.to("cpu").is_cuda


def test_the_flag_emulates_a_whole_suite(pytester):
    pytester.makepyfile(wrappers=WRAPPERS.read_text())
    pytester.makeconftest("import torch\nassert torch.cuda.is_available()")
    pytester.makepyfile(
        """
        import torch, wrappers

        def test_softmax():
            x = torch.randn(2, 40, device="cuda")
            torch.testing.assert_close(wrappers.softmax(x), x.softmax(-1))
        """
    )
    plugin = ["-p", "no:ulpscope", "-p", "ulpscope.pytest_plugin"]
    pytester.runpytest_subprocess(*plugin, "--ulpscope-emulate").assert_outcomes(passed=1)
