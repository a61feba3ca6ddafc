"""What is particular to PyTorch and to JAX."""

import importlib.util
import json

import pytest
import ulpscope


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"{package} is not installed")


@needs("torch")
def test_pytorch_forward_and_backward():
    import torch

    def softmax(x):
        return torch.softmax(x, -1)

    ulpscope.check(softmax, dtype=torch.bfloat16, quick=True)
    ulpscope.check(softmax, backward=True, quick=True)
    with pytest.raises(ulpscope.CheckFailedError) as failure:
        ulpscope.check(
            lambda x: x.exp() / x.exp().sum(-1, keepdim=True).detach(), "softmax", backward=True, quick=True
        )
    assert list(failure.value.inputs) == ["grad", "x"]
    assert isinstance(failure.value.inputs["x"], torch.Tensor)


@needs("torch")
def test_fp8_goes_in_and_out():
    import torch

    fp8 = torch.float8_e4m3fn
    ulpscope.check(lambda x: x.float().neg().to(fp8), "-x", dtype=fp8)


@needs("torch")
def test_a_compilation_for_each_parameter_is_no_fault(command):
    operator = "torch.compile(F.elu, backend='aot_eager')"
    # Below zero, PyTorch's vector code and its scalar tail differ.
    printed = command("check", "--python", operator, "--function", "elu", "--quick", "--range", "1..2")
    assert "all but three values" in printed


@needs("torch")
def test_pytorch_chooses_its_own_accelerator(command, tmp_path):
    (tmp_path / "other.py").write_text(
        "import torch\n"
        "torch.cuda.is_available = lambda: False\n"
        "torch.xpu.is_available, torch.xpu.get_device_name = lambda: True, lambda: 'Another GPU'\n"
        "move = torch.Tensor.to\n"
        "torch.Tensor.to = lambda x, where: x.clone() if where == 'xpu' else move(x, where)\n"
    )
    assert "on gpu" in command("eval", "--python", "other.py:torch.sqrt", "4")


@needs("jax")
def test_jax_keeps_the_users_x64(command, tmp_path):
    (tmp_path / "wide.py").write_text(
        "import jax, jax.numpy as jnp\n"
        "jax.config.update('jax_enable_x64', True)\n"
        "def expm1(x): return (jnp.exp(x.astype('float64')) - 1).astype('float32')\n"
    )
    command("check", "--python", "wide.py:expm1", "--range", "1e-4..1", "--quick")


@needs("jax")
def test_jax_is_wide_from_its_import_on_and_only_for_f64(command, tmp_path):
    (tmp_path / "ops.py").write_text(
        "import jax.numpy as jnp\nTHIRD = jnp.asarray(1 / 3)\n"
        "def third(x): return x * jnp.asarray(THIRD, float)\n"
    )
    (tmp_path / "ulpscope.toml").write_text(
        "python = 'ops.py:third'\nfunction = 'x/3'\ndtype = ['f64', 'f32']\nname = 'third.{dtype}'"
    )
    command("eval", "ulpscope.toml", "7")


@needs("jax")
def test_jax_gelu_is_the_tanh_form_and_tensors_have_gradients(command):
    assert "taken for gelu_tanh" in command("eval", "--python", "jax.nn.gelu", "1")
    line = ["--function", "softmax", "--backward", "--quick", "--flush-outputs", "--dim", "cols=7", "--json"]
    assert json.loads(command("check", "--python", "jax.nn.softmax", *line))["kernels"][0]["inputs"] > 0
