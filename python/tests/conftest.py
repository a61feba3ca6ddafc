"""These need the `ulpscope` program on PATH. Those for PyTorch, Triton or JAX are skipped without it."""

import subprocess
import sys

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture
def command(tmp_path):
    """Runs the program in a folder of its own, and gives what it prints."""

    def run(*words, status=0):
        line = [sys.executable, "-m", "ulpscope", *words]
        ran = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr

    return run
