import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from course_lib import Problem, run
from course_lib.display import plot_arrow, plot_convergence, plot_image, plot_set
from course_lib.methods import fista, gradient_descent, soft_threshold
from course_lib.sets import Ball, Box, L1Ball

PARABOLA = Problem(lambda x: x @ x, lambda x: 2 * x)


def test_seeds_give_a_median_in_a_band_and_a_short_run_keeps_its_last_value():
    runs = [
        run(gradient_descent, PARABOLA, start, lr=0.25, max_iter=steps)
        for start, steps in [(1, 2), (2, 2), (3, 1)]
    ]
    ax = plot_convergence({"three": runs, "one": runs[0]})
    assert_allclose(ax.lines[0].get_ydata(), [4, 1, 0.25])
    corners = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert {(0, 1), (0, 9), (2, 1 / 16), (2, 9 / 4)} <= corners
    assert len(ax.collections) == 1


def test_the_band_keeps_negative_values_when_f_starts_at_zero():
    problem = Problem(lambda x: x @ x - 2 * x.sum(), lambda x: 2 * x - 2)
    runs = [run(gradient_descent, problem, 0, lr=lr, max_iter=1) for lr in (0.25, 0.5)]
    band = plot_convergence({"gd": runs}).collections[0]
    assert {(1, -1), (1, -0.75)} <= {tuple(point) for point in band.get_paths()[0].vertices}


def test_a_diverged_run_is_drawn_when_its_first_residual_is_infinite():
    trace = run(fista, PARABOLA, 100, prox=soft_threshold, lr=5)
    assert trace.status == "diverged" and trace.residual[0] == np.inf
    (line,) = plot_convergence(trace, of="residual").lines
    assert_allclose(line.get_ydata()[1:4], trace.residual[1:4])


def test_a_diverged_seed_is_counted_in_the_legend():
    runs = [run(gradient_descent, PARABOLA, 1, lr=lr) for lr in (0.1, 0.1, 1e9)]
    (line,) = plot_convergence({"gd": runs}).lines
    assert line.get_label() == "gd (1 of 3 diverged)"
    with pytest.raises(ValueError, match="no trace to plot for 'gd'"):
        plot_convergence({"gd": []})


@pytest.mark.parametrize(
    ("constraint", "area"), [(Box(0, 2), 4), (L1Ball(1), 2), (Ball([1, 1], 1), np.pi)]
)
def test_a_drawn_set_has_its_area(constraint, area):
    ax = plt.subplots()[1]
    plot_set(ax, constraint)
    x, y = ax.patches[0].get_xy().T
    assert_allclose(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2, area, rtol=1e-3)


def test_an_arrow_ends_at_its_tip_and_an_image_is_folded():
    left, right = plt.subplots(1, 2)[1]
    plot_arrow(left, [0.1, 0.2], [0.5, 0.5], arrowstyle="-")
    assert_allclose(left.patches[0].get_path().vertices[-1], [0.6, 0.7])
    plot_image(right, np.arange(9) / 9)
    assert right.images[0].get_array().shape == (3, 3)
