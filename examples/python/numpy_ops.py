"""Activations as a library might ship them, faults included. docs/python.md checks this file."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def sigmoid(x: Array) -> Array:
    return np.reciprocal(1 + np.exp(-x))


def softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)
