"""Questions on Pareto optimality, the min-norm point, MGDA and weighted sums."""

import math

import numpy as np

from course_tools.exams import (
    Draw,
    Instance,
    calculation,
    choice,
    exact,
    friendly,
    proof,
    question,
    require,
    short_answer,
    true_or_false,
)

MIN_NORM = r"""The min-norm point $d$ of some gradients is the shortest vector $\sum_t c_t g_t$
whose weights satisfy $c_t \ge 0$ and $\sum_t c_t = 1$."""
MGDA = r"""MGDA takes the step $x \leftarrow x - \alpha d$, where $d$ is the shortest convex
combination of the gradients of the losses."""
DOMINATES = """A point dominates another point if it is no worse on any loss, and better on at least
one. It is Pareto optimal if no point dominates it."""
GAMMA = r"\frac{(g_2 - g_1)^\top g_2}{\lVert g_2 - g_1 \rVert^2}"


def weight(first, second):
    """The weight of the first vector in the shortest vector of their line, before clipping."""
    require(any(first != second))
    return (second - first) @ second / ((second - first) @ (second - first))


def friendly_pair(draw: Draw):
    """Two vectors of different lengths, with a min-norm point of whole numbers between them."""
    d, (i, j) = draw.vector(2, -3, 3), draw.sample(range(1, 6), 2)
    along = draw.choice([-1, 1]) * np.array([-d[1], d[0]]) / math.gcd(*map(int, d))
    first, second = d + i * along, d - j * along
    require(friendly(first, second, size=7))
    return first, second


@question(cell="direction-by-hand", minutes=8, difficulty=1)
def min_norm_of_two(draw: Draw) -> Instance:
    g1, g2 = friendly_pair(draw)
    gamma = weight(g1, g2)
    d = gamma * g1 + (1 - gamma) * g2
    other = g1 + draw.vector(2, -3, 3)
    unclipped = weight(g1, other)
    require(unclipped < 0 or unclipped > 1, friendly(other, size=7))
    clipped = int(unclipped > 1)
    end = g1 if clipped else other
    return calculation(
        r"""<<MIN_NORM>>

        **(a)** Find the weight $c_1$ and the min-norm point for $g_1 = <<g1>>$ and $g_2 = <<g2>>$.

        **(b)** Find the min-norm point for the same $g_1$, and $g_2 = <<other>>$.""",
        (
            2,
            r"""**(a)** The squared length of $g_2 + c_1 (g_1 - g_2)$ is a parabola in $c_1$. With
            $g_2 - g_1 = <<g2 - g1>>$, its minimum is at
            $$c_1 = <<GAMMA>> = \frac{<<(g2 - g1) @ g2>>}{<<(g2 - g1) @ (g2 - g1)>>}
            = <<frac(gamma)>>.$$""",
        ),
        (
            1,
            r"This is in $[0, 1]$. So $d = <<frac(gamma)>> g_1 + <<frac(1 - gamma)>> g_2 = <<d>>$.",
        ),
        (
            1,
            r"""**(b)** Now $g_2 - g_1 = <<other - g1>>$, and the same formula gives
            $<<(other - g1) @ other>>/<<(other - g1) @ (other - g1)>>$. This is outside $[0, 1]$, so
            we clip it to $c_1 = <<clipped>>$, and get $d = <<end>>$.""",
        ),
        answers={"$c_1$ in (a)": gamma, "$d$ in (a)": d, "$d$ in (b)": end},
        values=locals(),
    )


@question(cell="mgda-by-hand", minutes=9, difficulty=2)
def mgda_step(draw: Draw) -> Instance:
    g1, g2 = friendly_pair(draw)
    x0, alpha = draw.vector(2, -3, 3), draw.number(0.25, 0.5)
    a1, a2 = x0 - g1, x0 - g2 / 2
    require(friendly(a2, denominator=1))
    gamma = weight(g1, g2)
    d = gamma * g1 + (1 - gamma) * g2
    x1 = x0 - alpha * d
    return calculation(
        r"""<<MGDA>> The two losses are
        $$\ell_1(x) = \tfrac12 \lVert x - a_1 \rVert^2, \qquad
        \ell_2(x) = \lVert x - a_2 \rVert^2,$$
        with $a_1 = <<a1>>$ and $a_2 = <<a2>>$. Take one step from $x_0 = <<x0>>$ with
        $\alpha = <<alpha>>$. Find $d$ and the new point $x_1$.""",
        (1, r"The gradients are $g_1 = x_0 - a_1 = <<g1>>$ and $g_2 = 2\,(x_0 - a_2) = <<g2>>$."),
        (
            1,
            r"""With $g_2 - g_1 = <<g2 - g1>>$, the weight of $g_1$ is
            $$<<GAMMA>> = \frac{<<(g2 - g1) @ g2>>}{<<(g2 - g1) @ (g2 - g1)>>}
            = <<frac(gamma)>>.$$""",
        ),
        (
            1,
            r"This is in $[0, 1]$. So $d = <<frac(gamma)>> g_1 + <<frac(1 - gamma)>> g_2 = <<d>>$.",
        ),
        (1, r"The step gives $x_1 = <<x0>> - <<alpha>>\,<<d>> = <<x1>>$."),
        answers={"$d$": d, "$x_1$": x1},
        values=locals(),
    )


@question(cell="triangle-result", minutes=12, difficulty=3)
def min_norm_of_three(draw: Draw) -> Instance:
    first, second = friendly_pair(draw)
    gamma, third = weight(first, second), draw.vector(2, -5, 5)
    d = gamma * first + (1 - gamma) * second
    # The third gradient is not the longest, so the lengths alone do not show the edge.
    require(third @ d > d @ d, third @ third < max(first @ first, second @ second))
    unused = draw.choice([0, 1, 2])
    i, j = (t + 1 for t in range(3) if t != unused)
    G = np.insert(np.array([first, second]), unused, third, axis=0)
    c = np.insert(np.array([gamma, 1 - gamma]), unused, exact(0))
    return calculation(
        r"""<<MIN_NORM>> Three tasks have the gradients
        $$g_1 = <<G[0]>>, \qquad g_2 = <<G[1]>>, \qquad g_3 = <<G[2]>>.$$
        Find the weights $c = (c_1, c_2, c_3)$ and the min-norm point $d$. A sketch will help.
        Then check your answer with this fact: such a combination $v$ is the min-norm point if
        $g_t^\top v \ge \lVert v \rVert^2$ for every $t$.""",
        (
            1,
            r"""The combinations form a triangle. A sketch shows that the origin is outside it, and
            that the nearest point is on the edge from $g_<<i>>$ to $g_<<j>>$. So
            $c_<<unused + 1>> = 0$.""",
        ),
        (
            2,
            r"""On this edge, with $g_<<j>> - g_<<i>> = <<second - first>>$,
            $$c_<<i>> = \frac{(g_<<j>> - g_<<i>>)^\top g_<<j>>}{\lVert g_<<j>> - g_<<i>> \rVert^2}
            = \frac{<<(second - first) @ second>>}{<<(second - first) @ (second - first)>>}
            = <<frac(gamma)>>.$$""",
        ),
        (1, r"So $d = <<frac(gamma)>> g_<<i>> + <<frac(1 - gamma)>> g_<<j>> = <<d>>$."),
        (
            1,
            r"""The three products $g_t^\top d$ are $<<G @ d>>$. None is smaller than
            $\lVert d \rVert^2 = <<d @ d>>$, so $d$ is the min-norm point.""",
        ),
        answers={"$c$": c, "$d$": d},
        values=locals(),
    )


@question(cell="frank-wolfe-by-hand", minutes=9, difficulty=2)
def frank_wolfe_iteration(draw: Draw) -> Instance:
    chosen, v0 = friendly_pair(draw)
    other = draw.vector(2, -6, 6)
    last = 3 * v0 - chosen - other
    require(friendly(last, size=9), any(last != other), chosen @ v0 < min(other @ v0, last @ v0))
    t = draw.choice([0, 1, 2])
    G = np.insert(np.array([other, last]), t, chosen, axis=0)
    gamma = weight(chosen, v0)
    v = (1 - gamma) * v0 + gamma * chosen
    c = (1 - gamma) / 3 + gamma * exact(np.eye(3)[t])
    return calculation(
        r"""The Frank-Wolfe method searches for the shortest convex combination
        $v = \sum_t c_t g_t$ of the gradients
        $$g_1 = <<G[0]>>, \qquad g_2 = <<G[1]>>, \qquad g_3 = <<G[2]>>.$$
        An iteration finds the task $t$ with the smallest product $g_t^\top v$. Then it replaces $v$
        by the shortest vector on the segment from $v$ to $g_t$. Start with equal weights, and do
        one iteration. Find the new $v$, and the new weights $c$ as fractions.""",
        (
            1,
            r"""The start is the mean, $v = <<v0>>$. The products $g_t^\top v$ are $<<G @ v0>>$, so
            we choose task <<t + 1>>.""",
        ),
        (
            1,
            r"""With $v - g_<<t + 1>> = <<v0 - chosen>>$, the weight of $g_<<t + 1>>$ on the segment
            is $$\gamma = \frac{(v - g_<<t + 1>>)^\top v}{\lVert v - g_<<t + 1>> \rVert^2}
            = \frac{<<(v0 - chosen) @ v0>>}{<<(v0 - chosen) @ (v0 - chosen)>>}
            = <<frac(gamma)>>.$$""",
        ),
        (1, r"The new $v$ is $<<frac(1 - gamma)>> <<v0>> + <<frac(gamma)>> <<chosen>> = <<v>>$."),
        (
            1,
            r"""We multiply all the weights by $1 - \gamma$, and add $\gamma$ to $c_<<t + 1>>$. This
            gives $c = <<frac(c)>>$.""",
        ),
        answers={"$v$": v, "$c$": c},
        values=locals(),
    )


@question(cell="saddle", minutes=6, difficulty=2)
def read_the_front(draw: Draw) -> Instance:
    left, hidden, middle, right, dominated = names = draw.sample("ABCDE", 5)
    losses = np.array([(1, 8), (3, 7), (4, 3), (8, 1), (draw.choice([5, 6, 7]), 5)])
    losses = losses[:, :: draw.choice([1, -1])]

    def figure(ax):
        """Five points, named A to E, in the plane of the two losses."""
        ax.plot(*losses.T, "o", markersize=4)
        for name, point in zip(names, losses, strict=True):
            ax.annotate(name, point, xytext=(3, 3), textcoords="offset points")
        ax.set(xlabel=r"$\ell_1$", ylabel=r"$\ell_2$", xlim=(0, 9.5), ylim=(0, 9.5), aspect=1)
        ax.set(xticks=range(10), yticks=range(10))
        ax.grid(color="0.85")

    return short_answer(
        r"""We must choose one of five models. The figure shows their two losses. <<DOMINATES>>

        **(a)** Which model is not Pareto optimal, and why?

        **(b)** One Pareto optimal model never has the smallest weighted sum
        $c_1 \ell_1 + c_2 \ell_2$, for any positive weights. Which one, and why?""",
        (1, "**(a)** Model <<dominated>>, because model <<middle>> is better on both losses."),
        (1, "**(b)** Model <<hidden>>."),
        (
            1,
            """It lies above the straight line from <<left>> to <<middle>>. So for any positive
            weights, at least one of these two models has a smaller weighted sum.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="mgda-rate", minutes=4, difficulty=1)
def read_the_curves(draw: Draw) -> Instance:
    safe, mean, single = draw.sample("ABC", 3)

    def figure(left, middle, right):
        """Three runs with two losses each. In two runs, one loss increases after some steps."""
        targets, start = np.array([[0, 0], [4, 0]]), np.array([0.8, 2])
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            x, losses = start, []
            for _ in range(13):
                g1, g2 = G = (x - targets) / 4
                losses.append(2 * (G**2).sum(axis=1))
                c1 = {safe: weight(g1, g2), mean: 0.4, single: 1}[name]
                x = x - (c1 * g1 + (1 - c1) * g2)
            ax.plot(losses, label=[r"$\ell_1$", r"$\ell_2$"])
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="loss", ylim=(0, 2.6))
            ax.legend(ncols=2, loc="upper center")

    return short_answer(
        r"""<<MGDA>> The figure shows three runs on the same two $L$-smooth losses, with exact
        gradients and $\alpha < 1/L$. One run is MGDA. One is gradient descent on a weighted sum
        with positive weights. One is gradient descent on $\ell_1$ alone. Say which run is which,
        with a reason.""",
        (1, "Run <<safe>> is MGDA. It is the only run in which no loss ever increases."),
        (
            1,
            r"""Run <<single>> minimizes $\ell_1$ alone: this loss decreases in every step, while
            $\ell_2$ increases later. Run <<mean>> minimizes the weighted sum: it accepts an
            increase of $\ell_1$, because $\ell_2$ decreases.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="stationarity", minutes=3, difficulty=2)
def stationary_point(draw: Draw) -> Instance:
    return true_or_false(
        """A network has two differentiable losses. At some parameters, a convex combination of
        their two gradients is zero. Then no other parameters have a smaller value of both
        losses.""",
        False,
        r"""The point is Pareto stationary, but the losses of a network need not be convex. For
        example, the point can be a local minimizer of both losses, while both have a lower value
        at another point.""",
    )


@question(cell="min-norm", minutes=3, difficulty=1)
def short_gradient(draw: Draw) -> Instance:
    short, long = draw.number(0.01, 0.02, 0.05), draw.choice([10, 20, 50])
    return true_or_false(
        r"""<<MGDA>> At some point, one gradient has the length <<short>>, and all the other
        gradients have the length <<long>>. Then the step has at most the length
        $<<short>>\,\alpha$, whatever the angles between the gradients are.""",
        True,
        r"""The short gradient is itself a convex combination, with the weight 1 for its own task.
        The vector $d$ is the shortest combination, so $\lVert d \rVert \le <<short>>$.""",
        values=locals(),
    )


@question(cell="summary", minutes=3, difficulty=1)
def choose_a_method(draw: Draw) -> Instance:
    regions = draw.choice([10, 12, 15])
    mgda, mean = "MGDA, started at the old model.", "Gradient descent on the mean of the losses."
    restart = "MGDA, started at a random model."
    worst = "Gradient descent on the loss that is largest at the start."
    if draw.choice([True, False]):
        goal = "The new model should be better, and its loss must not be larger for any region."
        right = mgda
        reason = "With a small learning rate, MGDA increases no loss above its value at the start."
        wrong = {
            mean: "The mean can decrease while the loss of one region increases.",
            restart: "The result is no worse than the random model, but may be worse than the old.",
            worst: "This ignores all the other regions, so their losses can increase.",
        }
    else:
        goal = "The average loss should be as low as possible. Single regions may become worse."
        right = mean
        reason = "The goal is one known weighted sum, so we minimize this sum directly."
        wrong = {
            mgda: "MGDA takes no step that harms a region, even if the average would decrease.",
            restart: "MGDA stops at any Pareto stationary point, whatever its average loss is.",
            worst: "This minimizes one loss, and not the average.",
        }
    return choice(
        """A shop predicts its sales in <<regions>> regions with one old model, and each region has
        its own smooth, convex training loss. The shop now wants to improve this model by more
        training. <<goal>> Which method fits this goal?""",
        right=right,
        reason=reason,
        wrong=wrong,
        values=locals(),
    )


@question(cell="min-norm-theorem", minutes=9, difficulty=3)
def condition_for_min_norm(draw: Draw) -> Instance:
    return proof(
        r"""Let $v$ be a convex combination of the gradients $g_1, \dots, g_T$. Suppose that
        $g_t^\top v \ge \lVert v \rVert^2$ for every $t$. Prove that no convex combination $u$ of
        these gradients is shorter than $v$.

        *Hint:* first find a lower bound for $u^\top v$.""",
        (
            2,
            r"""Write $u = \sum_t c_t g_t$. The weights are non-negative, and their sum is 1. So
            $$u^\top v = \sum_t c_t\, g_t^\top v \ge \sum_t c_t \lVert v \rVert^2
            = \lVert v \rVert^2.$$""",
        ),
        (
            2,
            r"""Therefore
            $$0 \le \lVert u - v \rVert^2 = \lVert u \rVert^2 - 2\, u^\top v + \lVert v \rVert^2
            \le \lVert u \rVert^2 - \lVert v \rVert^2.$$
            (The Cauchy-Schwarz inequality also gives this, if the case $v = 0$ is mentioned.)""",
        ),
    )


@question(cell="sums-are-optimal", minutes=8, difficulty=3)
def false_step_zero_weight(draw: Draw) -> Instance:
    return proof(
        r"""<<DOMINATES>> Let $c_1, c_2 \ge 0$ with $c_1 + c_2 = 1$, and let $x^\star$ be a global
        minimizer of $c_1 \ell_1 + c_2 \ell_2$. This argument claims that $x^\star$ is Pareto
        optimal. Suppose that a point $y$ dominates $x^\star$.

        1. Then $c_t \ell_t(y) \le c_t \ell_t(x^\star)$ for both $t$.
        2. For at least one $t$, we have $\ell_t(y) < \ell_t(x^\star)$.
        3. For this $t$, we have $c_t \ell_t(y) < c_t \ell_t(x^\star)$.
        4. So the weighted sum is smaller at $y$ than at $x^\star$, which is impossible.

        Find the first line that does not follow, and say why. Then give two losses, their weights
        and a minimizer $x^\star$ for which the claim is false.""",
        (2, "Line 3 does not follow. If $c_t = 0$, then both of its sides are 0."),
        (
            2,
            r"""For example, take $\ell_1(x) = 0$, $\ell_2(x) = x^2$ and $c = (1, 0)$. Every point
            minimizes the weighted sum, so we may take $x^\star = 1$. But $y = 0$ dominates it.""",
        ),
    )
