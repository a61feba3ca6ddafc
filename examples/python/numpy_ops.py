"""Activations as a library might ship them, faults included. docs/python.md checks this file."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def sigmoid(x: Array) -> Array:
    decay: Array = np.exp(-x)
    return 1 / (1 + decay)


def softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)
