"""Several losses over shared parameters: weighted sums, encoder and heads, and MultiMNIST."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from course_lib.arguments import as_real, as_vector, precision, require_count, require_finite
from course_lib.core import Matrix, Problem, Vector
from course_lib.problems.data import Digits, digits
from course_lib.problems.network import Network, as_features, cross_entropy

HeadGradients = tuple[Matrix, Sequence[Vector], Callable[[Vector], Vector]]

SIDE, CANVAS, OFFSET = 28, 36, 6  # in pixels: a digit, the pair before resizing, and their distance


class MultiTaskProblem(Problem):
    """Losses that depend on the first `n_shared` variables only through a representation Z.

    The other variables are the heads' parameters, in the order of the tasks. `f` gives the losses,
    and `head_gradients(x, batch)` does all the work above Z. It returns

    - R, whose row t is ∂ℓₜ/∂Z, flattened;
    - each head's gradient of its own loss, or an empty list if the heads have no parameters;
    - `backward`, which takes a row r to (∂Z/∂θˢʰ)ᵀ r by one pass through the encoder.

    `run` counts a call to it as one to `grad`, however many backward passes follow.

    `batch_losses(x, batch)` gives the losses on a mini-batch, for methods that weigh by them. They
    are a by-product of the gradient, so `run` does not count them.
    """

    other_gradients = ("head_gradients",)

    def __init__(
        self,
        f: Callable[[Vector], Vector],
        head_gradients: Callable[[Vector, Vector | None], HeadGradients],
        n_shared: int,
        n_samples: int | None = None,
        batch_losses: Callable[[Vector, Vector | None], Vector] | None = None,
    ) -> None:
        require_count("n_shared", n_shared)
        self.batch_losses = batch_losses
        self.head_gradients, self.n_shared = head_gradients, n_shared
        super().__init__(f, self._task_gradients, n_samples=n_samples)

    def _task_gradients(self, x: Vector, batch: Vector | None = None) -> Matrix:
        R, heads, backward = self.head_gradients(x, batch)
        G = np.zeros((len(R), len(x)), precision(R))
        for t, r in enumerate(R):
            G[t, : self.n_shared] = backward(r)
        start = self.n_shared
        for t, head in enumerate(heads):
            G[t, start : start + len(head)] = head
            start += len(head)
        return G


def weighted_sum(problem: Problem, weights: ArrayLike) -> Problem:
    """The one loss Σ cₜ ℓₜ. With encoder and heads, its gradient takes one backward pass."""
    c = as_vector("weights", weights)
    if (c < 0).any():
        raise ValueError(f"A negative weight would reward a task's loss for rising: {c}.")

    def weigh(rows: Any) -> Any:
        rows = np.atleast_1d(rows)
        if len(rows) != len(c):
            raise ValueError(f"There are {len(c)} weights for {len(rows)} tasks.")
        return np.tensordot(c.astype(precision(rows)), rows, 1)[()]

    def grad(x: Vector, batch: Vector | None = None) -> Vector:
        if not isinstance(problem, MultiTaskProblem):
            return weigh(
                np.atleast_2d(problem.grad(x) if batch is None else problem.grad(x, batch))
            )
        R, heads, backward = problem.head_gradients(x, batch)
        shared = backward(weigh(R))
        return np.concatenate([shared, *(float(c[t]) * head for t, head in enumerate(heads))])

    total = Problem(lambda x: weigh(problem.f(x)), grad, n_samples=problem.n_samples)
    total.vectorized, total.has_grad = problem.vectorized, problem.has_grad
    return total


class MultiTaskNetwork:
    """A ReLU encoder of the given widths, and for each task a linear head that scores the classes.

    θ is one flat vector: the encoder's parameters, and then each head's.
    """

    def __init__(self, *widths: int, n_tasks: int = 2, n_classes: int = 10) -> None:
        require_count("n_tasks", n_tasks)
        require_count("n_classes", n_classes)
        self.encoder = Network(*widths, relu_output=True)
        self.n_tasks, self.n_classes = n_tasks, n_classes
        self.size = self.encoder.size + n_tasks * (widths[-1] + 1) * n_classes

    def split(self, theta: Vector) -> tuple[Vector, Matrix, Matrix]:
        """Views of θ: the shared parameters, and the heads' W and b, each stacked by task."""
        if np.shape(theta) != (self.size,):
            raise ValueError(f"The network has {self.size} parameters, but θ is {np.shape(theta)}.")
        heads = theta[self.encoder.size :].reshape(self.n_tasks, -1, self.n_classes)
        return theta[: self.encoder.size], heads[:, :-1], heads[:, -1:]

    def initial(self, seed: int = 0, dtype: DTypeLike = np.float32) -> Vector:
        """A random start, in which the encoder and each head have their own stream of numbers."""
        first, *others = np.random.default_rng(seed).integers(2**32, size=1 + self.n_tasks)
        head = Network(self.encoder.widths[-1], self.n_classes)
        heads = [head.initial(other, dtype) for other in others]
        return np.concatenate([self.encoder.initial(first, dtype), *heads])

    def __call__(self, theta: Vector, X: Matrix) -> Matrix:
        """The logits, of shape (tasks, rows of X, classes)."""
        shared, W, b = self.split(theta)
        return self.encoder(shared, X) @ W + b


def multi_task_classification(
    network: MultiTaskNetwork, X: ArrayLike, labels: ArrayLike, scales: ArrayLike | None = None
) -> MultiTaskProblem:
    """Each head's mean cross-entropy on its column of `labels`, times its entry of `scales`."""
    inputs, targets, factors = _as_tasks(network.n_tasks, X, labels, scales)
    encoder = network.encoder

    def each_example(logits: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        losses, slopes = cross_entropy(logits.reshape(-1, network.n_classes), y.T.ravel())
        return losses.reshape(-1, len(y)), slopes.reshape(logits.shape)

    def head_gradients(theta: Vector, batch: Vector | None = None) -> HeadGradients:
        rows = slice(None) if batch is None else batch
        shared, W, b = network.split(theta)
        activations = encoder.forward(shared, inputs[rows])
        Z = activations[-1]
        _, slopes = each_example(Z @ W + b, targets[rows])
        slopes *= (factors / len(Z)).astype(slopes.dtype)[:, None, None]
        R = slopes @ W.mT
        heads = np.concatenate([Z.T @ slopes, slopes.sum(axis=1, keepdims=True)], axis=1)
        backward = partial(encoder.pull_back, shared, activations)
        return R.reshape(len(R), -1), list(heads.reshape(len(R), -1)), backward

    def losses(theta: Vector, batch: Vector | None = None) -> Vector:
        rows = slice(None) if batch is None else batch
        return factors * each_example(network(theta, inputs[rows]), targets[rows])[0].mean(axis=1)

    return MultiTaskProblem(losses, head_gradients, encoder.size, len(inputs), batch_losses=losses)


def multi_mnist(n_train: int = 20_000, n_test: int = 5_000, seed: int = 0) -> tuple[Digits, Digits]:
    """Images of two overlapping digits. y has two columns: the upper left's label, the other's.

    After Sabour et al. (2017) and Sener and Koltun (2018). The training pairs are drawn from the
    training digits and the test pairs from the test digits, so no handwriting is in both.
    """
    require_count("n_train", n_train)
    require_count("n_test", n_test)
    (train, test), (train_rng, test_rng) = digits(), np.random.default_rng(seed).spawn(2)
    return digit_pairs(train, n_train, train_rng), digit_pairs(test, n_test, test_rng)


def digit_pairs(source: Digits, count: int, seed: int | np.random.Generator = 0) -> Digits:
    """Overlapping pairs as in `multi_mnist`, drawn from the given 28 × 28 digits alone."""
    require_count("count", count)
    n, rng = len(source.X), np.random.default_rng(seed)
    if n < 2 or np.shape(source.X) != (n, SIDE**2):
        raise ValueError(f"source.X needs two or more rows of 784 pixels: {np.shape(source.X)}.")
    images = source.X.reshape(n, SIDE, SIDE)
    left = rng.integers(n, size=count)
    right = (left + rng.integers(1, n, size=count)) % n  # any image but the same one
    canvas = np.zeros((count, CANVAS, CANVAS), np.float32)
    margin = (CANVAS - SIDE - OFFSET) // 2
    for chosen, corner in ((left, margin), (right, margin + OFFSET)):
        place = canvas[:, corner : corner + SIDE, corner : corner + SIDE]
        np.maximum(place, images[chosen], out=place)
    # Linear interpolation at the new pixels' centres, as a matrix that acts on rows or columns.
    centres = (np.arange(SIDE) + 0.5) * CANVAS / SIDE - 0.5
    shrink = (1 - np.abs(centres[:, None] - np.arange(CANVAS))).clip(min=0).astype(np.float32)
    X = (shrink @ canvas @ shrink.T).reshape(count, -1).clip(max=1)
    return Digits(X, np.column_stack([source.y[left], source.y[right]]))


def _as_tasks(
    n_tasks: int, X: ArrayLike, labels: ArrayLike, scales: ArrayLike | None
) -> tuple[Matrix, Matrix, Vector]:
    X, labels = as_features(X), as_real("labels", labels, np.asarray(labels).dtype)
    if labels.shape != (len(X), n_tasks):
        raise ValueError(f"labels must have shape {(len(X), n_tasks)}, not {labels.shape}.")
    require_finite("X", X)
    factors = np.ones(n_tasks) if scales is None else as_vector("scales", scales)
    if factors.shape != (n_tasks,) or (factors <= 0).any():
        raise ValueError(f"scales needs a positive number for each of {n_tasks} tasks: {factors}.")
    return X, labels, factors
