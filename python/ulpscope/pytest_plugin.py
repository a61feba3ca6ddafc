"""Snapshots for `ulpscope.check`, and a flag that runs Triton tests with no GPU."""

from __future__ import annotations

from contextlib import ExitStack

import pytest

from ._api import Snapshot
from ._emulate import emulate


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ulpscope")
    group.addoption("--ulpscope-update", action="store_true", help="write the snapshots of ulpscope.check")
    group.addoption("--ulpscope-emulate", action="store_true", help="run Triton on ulpscope's CPU device")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest.py may ask for the GPU as it is imported.
    if early_config.known_args_namespace.ulpscope_emulate:
        undo = ExitStack()
        early_config.add_cleanup(undo.close)
        undo.enter_context(emulate())


@pytest.fixture
def ulpscope_snapshot(request: pytest.FixtureRequest) -> Snapshot:
    """For `ulpscope.check(..., snapshot=ulpscope_snapshot)`. Each has its own file, as xdist needs."""
    # The second is syrupy's --snapshot-update.
    update = request.config.getoption("ulpscope_update") or request.config.getoption(
        "update_snapshots", False
    )
    path = request.path
    classes = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    # syrupy takes every file under __snapshots__ for its own, and deletes those that it does not know.
    folder = path.parent / "snapshots" / path.stem
    return Snapshot(folder, ".".join([*classes, request.node.name]), bool(update))
