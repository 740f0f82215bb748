"""A small neural network on one flat vector, with back-propagation written out (lesson 05)."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from course_lib.arguments import as_real, require_count, require_finite
from course_lib.autodiff.traced import Traced
from course_lib.core import Matrix, Problem, Vector


class Network:
    """Layers a ← max(aW + b, 0) of the given widths, such as `Network(784, 128, 10)`.

    The last layer has no max unless `relu_output` is set. The network holds only its shape: the
    weights and biases are a flat vector θ of `size` entries, which any method can optimize.
    """

    def __init__(self, *widths: int, relu_output: bool = False) -> None:
        for width in widths:
            require_count("Each width", width)
        if len(widths) < 2:
            raise ValueError(f"A network needs an input and an output width, but got {widths}.")
        self.widths, self.relu_output = widths, relu_output
        self.size = 0
        self._places: list[tuple[slice, slice]] = []  # of each layer's W and b in θ
        for n_in, n_out in pairwise(widths):
            split = self.size + n_in * n_out
            self._places.append((slice(self.size, split), slice(split, split + n_out)))
            self.size = split + n_out

    def layers(self, theta: Vector) -> list[tuple[Matrix, Vector]]:
        """Each layer's (W, b), as views of θ. W has a row for each input."""
        if not isinstance(theta, np.ndarray | Traced):
            raise TypeError(f"θ must be a NumPy array, not {type(theta).__name__}.")
        if theta.shape != (self.size,):
            raise ValueError(f"The network has {self.size} parameters, but θ is {theta.shape}.")
        return [(theta[W].reshape(-1, b.stop - b.start), theta[b]) for W, b in self._places]

    def initial(self, seed: int = 0, dtype: DTypeLike = np.float32) -> Vector:
        """Zero biases, and weights of variance 2 / inputs, as in He et al. (2015)."""
        rng, theta = np.random.default_rng(seed), np.zeros(self.size, dtype)
        for W, _ in self.layers(theta):
            W[:] = rng.normal(scale=np.sqrt(2 / len(W)), size=W.shape)
        return theta

    def __call__(self, theta: Vector, X: Matrix) -> Matrix:
        """The output for each row of X."""
        return self.forward(theta, X)[-1]

    def forward(self, theta: Vector, X: Matrix) -> list[Matrix]:
        """The activations: X, and then each layer's output. Each has a row for each example."""
        layers, activations = self.layers(theta), [self.as_inputs(X, theta)]
        for depth, (W, b) in enumerate(layers, start=1):
            z = activations[-1] @ W + b
            has_relu = depth < len(layers) or self.relu_output
            activations.append(np.maximum(z, 0) if has_relu else z)
        return activations

    def backward(self, theta: Vector, activations: list[Matrix], upstream: Matrix) -> list[Matrix]:
        """From `upstream`, a loss's derivative in the output, find δ = ∂loss/∂z for each layer."""
        layers = self.layers(theta)
        delta = upstream * (activations[-1] > 0) if self.relu_output else upstream
        deltas = [delta]
        for depth in reversed(range(1, len(layers))):
            W, _ = layers[depth]
            delta = (delta @ W.T) * (activations[depth] > 0)  # back through W, then the ReLU
            deltas.insert(0, delta)
        return deltas

    def parameter_gradient(self, activations: list[Matrix], deltas: list[Matrix]) -> Vector:
        """∂loss/∂θ, summed over the examples: aᵀδ for each W, and δ's column sums for each b."""
        parts = []
        for depth, delta in enumerate(deltas):
            dW, db = activations[depth].T @ delta, delta.sum(axis=0)
            parts += [dW.ravel(), db]
        return np.concatenate(parts, dtype=activations[-1].dtype)

    def pull_back(self, theta: Vector, activations: list[Matrix], upstream: Vector) -> Vector:
        """∂loss/∂θ from the loss's derivative in the output, which may be flattened."""
        deltas = self.backward(theta, activations, upstream.reshape(activations[-1].shape))
        return self.parameter_gradient(activations, deltas)

    def input_gradient(self, theta: Vector, deltas: list[Matrix]) -> Matrix:
        """∂loss/∂X, with a row for each example."""
        W, _ = self.layers(theta)[0]
        return deltas[0] @ W.T

    def as_inputs(self, X: ArrayLike, theta: Vector) -> Matrix:
        """X in the precision of θ, with one column for each input."""
        X = as_features(X).astype(np.result_type(theta, np.float32), copy=False)
        if X.ndim != 2 or X.shape[1] != self.widths[0]:
            raise ValueError(f"X must have shape (N, {self.widths[0]}), not {X.shape}.")
        return X


def cross_entropy(logits: Matrix, labels: ArrayLike) -> tuple[Vector, Matrix]:
    """Each row's loss −log softmax(logits)[label], and that loss's derivative in the row."""
    own = np.arange(len(logits)), _as_labels(labels, *logits.shape)
    shifted = logits - logits.max(axis=1, keepdims=True)  # so that exp cannot overflow
    slopes = np.exp(shifted)
    totals = slopes.sum(axis=1, keepdims=True)
    slopes /= totals
    # The label's entry is p − 1. As minus the sum of the others, it survives p rounding to 1.
    slopes[own] = 0
    slopes[own] = -slopes.sum(axis=1)
    return np.log(totals[:, 0]) - shifted[own], slopes


def accuracy(logits: Matrix, labels: ArrayLike) -> float:
    """The fraction of the rows whose largest logit is their label's."""
    return float(np.mean(logits.argmax(axis=1) == _as_labels(labels, *logits.shape)))


def classification(network: Network, X: ArrayLike, labels: ArrayLike) -> Problem:
    """The network's mean cross-entropy on the rows of X, as a function of θ."""
    inputs = as_features(X)
    targets = _as_labels(labels, len(inputs), network.widths[-1])
    require_finite("X", inputs)

    def f(theta: Vector) -> float:
        losses, _ = cross_entropy(network(theta, inputs), targets)
        return float(losses.mean())

    def grad(theta: Vector, batch: Vector | None = None) -> Vector:
        rows = slice(None) if batch is None else batch
        activations = network.forward(theta, inputs[rows])
        _, slopes = cross_entropy(activations[-1], targets[rows])
        return network.pull_back(theta, activations, slopes / len(slopes))

    return Problem(f, grad, n_samples=len(targets))


def as_features(X: ArrayLike) -> Matrix:
    """X as real numbers. A plain array of them is not copied, since it may be large."""
    return X if type(X) is np.ndarray and X.dtype.kind in "biuf" else as_real("X", X)


def _as_labels(labels: ArrayLike, n_rows: int, n_classes: int) -> Vector:
    if np.ma.is_masked(labels):
        raise ValueError("The labels have masked entries: drop those rows first.")
    labels = np.asarray(labels)
    if labels.shape != (n_rows,):
        raise ValueError(f"{n_rows} rows need labels of shape ({n_rows},), not {labels.shape}.")
    if labels.dtype.kind not in "iu" or ((labels < 0) | (labels >= n_classes)).any():
        raise ValueError(f"The labels must be integers from 0 to {n_classes - 1}.")
    return labels
