"""The weighting rules of lesson 22, and their memory under `steer`."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from course_lib import Problem, run
from course_lib.core import central_differences
from course_lib.methods import (
    adam,
    descent_weighted_by,
    gradient_descent,
    gradnorm_weights,
    random_weights,
    steer,
    uncertainty_weights,
)
from course_lib.problems import Bottleneck, name_and_redraw

NETWORK = Bottleneck(5, 4, 2, n_classes=3)
X, LABELS = np.random.default_rng(0).normal(size=(24, 5)), np.arange(24) % 3
TASKS = name_and_redraw(NETWORK, X, LABELS, scale=3)
G = np.array([[3.0, 4], [0, 1]])


def test_the_bottlenecks_gradients_and_batch_losses():
    theta, batch = NETWORK.initial() + 0.01, np.array([3, 5, 7])
    assert_allclose(TASKS.grad(theta), central_differences(TASKS.f, theta), atol=1e-7)
    part = name_and_redraw(NETWORK, X[batch], LABELS[batch], scale=3)
    assert_allclose(TASKS.batch_losses(theta, batch), part.f(theta))
    assert_allclose(TASKS.grad(theta, batch), part.grad(theta))


@pytest.mark.parametrize("rule", [uncertainty_weights, gradnorm_weights, random_weights])
@pytest.mark.parametrize("batch_size", [None, 8])
def test_steering_carries_the_memory_through_a_run_and_no_further(rule, batch_size):
    method = descent_weighted_by(rule)
    steered = steer(gradient_descent, by=method)
    plain, first, second = (
        run(m, TASKS, NETWORK.initial(), lr=0.05, max_iter=8, batch_size=batch_size)
        for m in (method, steered, steered)
    )
    assert_array_equal(first.xs, plain.xs)
    assert_array_equal(second.xs, plain.xs)
    assert_allclose(plain.column("weights").sum(axis=1), 1)
    assert np.ptp(plain.column("weights")[:, 0]) > 0 and plain.counts["f"] == 0


def test_uncertainty_weighting_minimizes_the_product_of_the_losses():
    centres, floors = np.array([[-1.0], [1]]), np.array([2, 5])
    bowls = Problem(lambda x: (x - centres)[:, 0] ** 2 + floors, lambda x: 2 * (x - centres))
    steps = descent_weighted_by(uncertainty_weights)(bowls, np.array([3.0]))
    end = [next(steps).x for _ in range(400)][-1]
    assert_allclose(central_differences(lambda x: bowls.f(x).prod(), end), 0, atol=1e-6)


def test_an_uncertainty_weight_undoes_the_scale_of_its_loss():
    method = steer(adam, by=descent_weighted_by(uncertainty_weights))
    weights = [
        run(method, name_and_redraw(NETWORK, X, LABELS, scale), NETWORK.initial(), max_iter=1)
        .column("weights")[0] for scale in (1, 1000)
    ]  # fmt: skip
    assert_allclose(weights[0][1] / weights[0][0], 1000 * weights[1][1] / weights[1][0])


@pytest.mark.parametrize("asymmetry", [0, 1])
def test_gradnorm_settles_where_the_weighted_norms_meet_their_targets(asymmetry):
    rule = partial(gradnorm_weights, asymmetry=asymmetry, lr=0.002)
    _, memory = rule(G, np.array([2.0, 8]))
    for _ in range(1000):
        c, memory = rule(G, np.array([1.0, 1]), memory)
    assert_allclose(5 * c[0] / c[1], 4**asymmetry, rtol=0.01)


def test_random_weights_are_equal_on_average():
    weights = np.array([random_weights(G, np.ones(2), step)[0] for step in range(1000)])
    assert abs(weights[:, 0].mean() - 0.5) < 0.03 and 0.2 < weights[:, 0].std() < 0.3


@pytest.mark.parametrize("rule", [uncertainty_weights, gradnorm_weights])
def test_zero_gradients_are_fine_but_a_loss_must_start_positive(rule):
    c, memory = rule(0 * G, np.ones(2))
    assert_allclose(rule(0 * G, np.zeros(2), memory)[0], c)
    for losses in ([1.0, 0], [1.0, -2]):
        with pytest.raises(ValueError, match="divides by the losses"):
            rule(G, np.array(losses))
