"""Questions on the subgradient method, proximal gradient and FISTA."""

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

# A paper holds any selection of the questions, so each one states the method that it uses.
PROX = r"""$\operatorname{prox}_{\alpha h}(v)$ is the point $u$ that minimizes
$\alpha\, h(u) + \tfrac12 \lVert u - v \rVert^2$"""
STEP = r"$x_{k+1} = \operatorname{prox}_{\alpha h}\big(x_k - \alpha \nabla f(x_k)\big)$"


def shrink(v, threshold):
    return np.sign(v) * np.maximum(abs(v) - threshold, 0 * v)


@question(cell="proximal-by-hand", minutes=7, difficulty=1)
def lasso_steps(draw: Draw) -> Instance:
    y, x0 = draw.vector(2, -6, 6), draw.vector(2, -9, 9)
    alpha, lam = draw.number(0.25, 0.5), draw.number(2, 4)
    g0 = x0 - y
    v1 = x0 - alpha * g0
    x1 = shrink(v1, alpha * lam)
    g1 = x1 - y
    v2 = x1 - alpha * g1
    x2 = shrink(v2, alpha * lam)
    # Both signs occur, and only the second step brings an entry to zero.
    require(x1[0] * x1[1] < 0, g0 != 0, g1 != 0, v2 != 0, abs(v2) != alpha * lam)
    require(sum(x2 == 0) == 1, friendly(v1, v2, denominator=4))
    return calculation(
        r"""The proximal gradient method repeats <<STEP>>, where <<PROX>>.

        Let $f(x) = \tfrac12 \lVert x - y \rVert^2$ with $y = <<y>>$, and let
        $h(x) = <<lam>> \lVert x \rVert_1$. Take $x_0 = <<x0>>$ and $\alpha = <<alpha>>$.
        Find $x_1$ and $x_2$.""",
        (
            1,
            r"""The gradient is $x_0 - y = <<g0>>$. So the gradient step gives
            $$v = <<x0>> - <<alpha>>\,<<g0>> = <<v1>>.$$""",
        ),
        (
            1,
            r"""The operator is soft thresholding by $<<alpha>> \cdot <<lam>> = <<alpha * lam>>$.
            It moves each entry towards zero by this amount, so $x_1 = <<x1>>$.""",
        ),
        (
            1,
            r"""The next gradient is $<<g1>>$, so $v = <<v2>>$. Soft thresholding does not move an
            entry past zero, so $x_2 = <<x2>>$.""",
        ),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="subgradient-rate", minutes=6, difficulty=2)
def subgradient_bound(draw: Draw) -> Instance:
    R, G, root = draw.integer(2, 9), draw.number(2, 4, 5, 10), draw.number(10, 20, 50, 100)
    k = root**2
    alpha = R / (G * root)
    bound = R * G / root
    limit = bound / 2
    require(R != G, friendly(alpha, denominator=200))
    return calculation(
        r"""The subgradient method runs with a constant learning rate $\alpha$ on a convex function.
        The start has the distance $R = <<R>>$ from a minimizer, and no subgradient is longer than
        $G = <<G>>$. After $k$ steps, the smallest gap so far is at most
        $$B = \frac{R^2}{2 \alpha k} + \frac{\alpha G^2}{2}.$$

        **(a)** Find the $\alpha$ that makes $B$ smallest for $k = <<k>>$, and this smallest $B$.

        **(b)** We keep this $\alpha$, and let $k$ grow without limit. Find the limit of $B$.""",
        (
            1,
            r"""**(a)** The derivative of $B$ with respect to $\alpha$ is
            $-R^2/(2\alpha^2 k) + G^2/2$. It is zero at
            $$\alpha = \frac{R}{G \sqrt k} = \frac{<<R>>}{<<G>> \cdot <<root>>} = <<alpha>>.$$""",
        ),
        (1, r"Each of the two terms then equals $<<limit>>$, so $B = <<bound>>$."),
        (
            1,
            r"""**(b)** The first term approaches 0, but the second term does not depend on $k$.
            So the limit is $\alpha G^2/2 = <<limit>>$.""",
        ),
        answers={r"$\alpha$": alpha, "$B$": bound, "the limit": limit},
        values=locals(),
    )


@question(cell="singular-values-by-hand", minutes=7, difficulty=2)
def singular_values(draw: Draw) -> Instance:
    # Each pair is orthogonal, and each vector has the squared length 5.
    pairs = [[[1, 2], [2, -1]], [[2, 1], [1, -2]], [[2, -1], [1, 2]], [[1, -2], [2, 1]]]
    (a1, a2), (b1, b2) = exact(draw.sample(pairs, 2))
    large, small = 5 * draw.integer(2, 6), 5 * draw.integer(1, 2)
    alpha, lam = draw.number(0.5, 2), draw.number(5, 10, 15, 20, 30, 40)
    tau = alpha * lam
    require(small < tau < large)
    first = np.outer(a1, b1)
    Y = (large * first + small * np.outer(a2, b2)) / 5
    W = (large - tau) * first / 5
    require(Y != 0)
    return calculation(
        r"""Let $h(W) = <<lam>> \lVert W \rVert_*$, where the nuclear norm $\lVert W \rVert_*$ is
        the sum of the singular values. A proximal gradient step has the learning rate
        $\alpha = <<alpha>>$, and its gradient step gives $Y = <<Y>>$.

        The SVD is $Y = \sigma_1 a_1 b_1^\top + \sigma_2 a_2 b_2^\top$, with the unit vectors
        $$\begin{aligned} a_1 &= <<a1>>/\sqrt5, & a_2 &= <<a2>>/\sqrt5, \\
        b_1 &= <<b1>>/\sqrt5, & b_2 &= <<b2>>/\sqrt5. \end{aligned}$$
        Find $\sigma_1$, $\sigma_2$ and the next iterate
        $W = \operatorname{prox}_{\alpha h}(Y)$.""",
        (
            1,
            r"""We use $Y b_i = \sigma_i a_i$. Since $Y b_1 = <<Y @ b1>>/\sqrt5$ and
            $Y b_2 = <<Y @ b2>>/\sqrt5$, we get $\sigma_1 = <<large>>$ and
            $\sigma_2 = <<small>>$.""",
        ),
        (
            1,
            r"""We apply soft thresholding by $<<alpha>> \cdot <<lam>> = <<tau>>$ to the singular
            values. They become $<<large - tau>>$ and 0.""",
        ),
        (
            1,
            r"""The singular vectors do not change, so
            $$W = <<large - tau>>\, a_1 b_1^\top
            = \frac{<<large - tau>>}{5} <<first>> = <<W>>.$$""",
        ),
        answers={r"$\sigma_1$": large, r"$\sigma_2$": small, "$W$": W},
        values=locals(),
    )


@question(cell="adaptive-restart", minutes=9, difficulty=2)
def fista_step(draw: Draw) -> Instance:
    c, x = np.array(draw.sample([exact(1), exact(2)], 2)), draw.vector(2, -6, 6)
    y, z = draw.vector(2, -6, 6), x + draw.vector(2, -3, 3)
    alpha, lam, beta = exact(0.25), draw.number(2, 4), draw.number(0.5, 0.6, 0.8)
    g = c * (z - y)
    v = z - alpha * g
    new = shrink(v, alpha * lam)
    test = (z - new) @ (new - x)
    require(z != 0, g != 0, new != 0, new != x, new != z, test != 0, friendly(v, denominator=2))
    require((test > 0) == draw.choice([True, False]))
    next_z = new if test > 0 else new + beta * (new - x)
    decision = (
        r"Since $T > 0$, the method restarts. So $z_{k+1} = x_{k+1} = <<next_z>>$."
        if test > 0
        else r"""Since $T < 0$, there is no restart. So
        $z_{k+1} = <<new>> + <<beta>>\,<<new - x>> = <<next_z>>$."""
    )
    return calculation(
        r"""A step of FISTA with adaptive restart computes
        $$\begin{aligned}
        x_{k+1} &= \operatorname{prox}_{\alpha h}\big(z_k - \alpha \nabla f(z_k)\big), \\
        T &= (z_k - x_{k+1})^\top (x_{k+1} - x_k).
        \end{aligned}$$
        If $T > 0$, it restarts, with $z_{k+1} = x_{k+1}$. Otherwise,
        $z_{k+1} = x_{k+1} + \beta_k\, (x_{k+1} - x_k)$. Here <<PROX>>.

        Let $f(x) = \tfrac12 (x - y)^\top H (x - y)$ with $H = <<np.diag(c)>>$ and $y = <<y>>$,
        and let $h(x) = <<lam>> \lVert x \rVert_1$. Take $x_k = <<x>>$, $z_k = <<z>>$,
        $\alpha = <<alpha>>$ and $\beta_k = <<beta>>$. Find $x_{k+1}$, $T$ and $z_{k+1}$.""",
        (
            1,
            r"""The gradient is taken at $z_k$. It is $H (z_k - y) = <<g>>$, so the gradient step
            gives $<<v>>$.""",
        ),
        (
            1,
            r"""Soft thresholding by $<<alpha>> \cdot <<lam>> = <<alpha * lam>>$ gives
            $x_{k+1} = <<new>>$.""",
        ),
        (1, r"So $T = <<z - new>>^\top <<new - x>> = <<test>>$."),
        (1, decision),
        answers={"$x_{k+1}$": new, "$T$": test, "$z_{k+1}$": next_z},
        values=locals(),
    )


@question(cell="proximal-gradient", minutes=9, difficulty=3)
def new_operator(draw: Draw) -> Instance:
    alpha, right, left = draw.number(0.5, 2), draw.integer(2, 8), draw.integer(2, 8)
    up, down = alpha * right, alpha * left
    v = np.array([up + draw.integer(1, 6), -down - draw.integer(1, 6), draw.integer(-9, 9)])
    result = np.array([v[0] - up, v[1] + down, 0])
    # With the two slopes exchanged, the third answer would not be zero.
    require(-down < v[2] < up, abs(v[2]) > min(up, down))
    return calculation(
        r"""In one variable, let $h(u) = <<right>>u$ for $u \ge 0$, and $h(u) = -<<left>>u$ for
        $u < 0$. By definition, <<PROX>>. Take $\alpha = <<alpha>>$.

        Derive a formula for $\operatorname{prox}_{\alpha h}(v)$. Then find its values at
        $v = <<v[0]>>$, $v = <<v[1]>>$ and $v = <<v[2]>>$.""",
        (
            1,
            r"""For $u > 0$, the derivative of the function that we minimize is $<<up>> + u - v$.
            It is zero at $u = v - <<up>>$, and this $u$ is positive if $v > <<up>>$.""",
        ),
        (
            1,
            r"""For $u < 0$, the derivative is $-<<down>> + u - v$. It is zero at
            $u = v + <<down>>$, and this $u$ is negative if $v < -<<down>>$.""",
        ),
        (
            1,
            r"""For $-<<down>> \le v \le <<up>>$, the derivative is negative for $u < 0$ and
            positive for $u > 0$. So the minimizer is $u = 0$.""",
        ),
        (1, r"The three values are therefore $<<result[0]>>$, $<<result[1]>>$ and 0."),
        answers={
            rf"$\operatorname{{prox}}_{{\alpha h}}(<<v[{i}]>>)$": exact(result[i]) for i in range(3)
        },
        values=locals(),
    )


@question(cell="stopping", minutes=3, difficulty=1)
def gradient_at_the_end(draw: Draw) -> Instance:
    return true_or_false(
        r"""We minimize $f(x) + \lambda \lVert x \rVert_1$, where $f$ is convex and smooth, and
        $\lambda > 0$. If the iterates $x_k$ of proximal gradient converge to a minimizer, then
        $\nabla f(x_k)$ must approach zero.""",
        False,
        r"""At the minimizer, $\nabla f$ is cancelled by a subgradient of the penalty. For each
        non-zero entry of the minimizer, the same entry of $\nabla f$ is $\pm\lambda$. (Either
        sentence, or a counterexample, is enough for the point.)""",
    )


@question(cell="halves-answer", minutes=3, difficulty=2)
def smaller_rate(draw: Draw) -> Instance:
    factor = draw.choice([2, 5, 10])
    return true_or_false(
        r"""We minimize $f(x) + \lambda \lVert x \rVert_1$, where $f$ is strongly convex and
        $L$-smooth, and $\lambda > 0$. We run proximal gradient twice, with the learning rates $1/L$
        and $1/(<<factor>>L)$. The limits of the two runs have the same number of zero entries.""",
        True,
        r"""Both runs converge to the minimizer, which is unique and does not depend on the learning
        rate. The second run has a smaller threshold, but its gradient steps are shorter by the
        same factor. (The first sentence is enough for the point.)""",
        values=locals(),
    )


@question(cell="completion-result", minutes=3, difficulty=1)
def choose_a_method(draw: Draw) -> Instance:
    task, penalty, result = draw.choice(
        [
            ("fit a linear model", "the sum of the absolute weights", "many exact zeros"),
            ("complete a matrix", "the sum of the singular values", "an exactly low rank"),
        ]
    )
    return choice(
        r"""We <<task>> by minimizing a squared error $f$ plus a penalty $h$, which is a multiple of
        <<penalty>>. We have exact gradients of $f$, and time for a few hundred steps. The answer
        should be near the minimizer, and it must have <<result>>. What should we do?""",
        right="Take gradient steps for $f$, and apply the proximal operator after each step.",
        reason="This is proximal gradient. It converges, and thresholding produces exact zeros.",
        wrong={
            "Replace $h$ by a smooth approximation, and take gradient steps for the sum.": (
                "A penalty without kinks produces small numbers, and not exact zeros."
            ),
            "Take subgradient steps for $f + h$, with a learning rate that decreases.": (
                "These steps pass the kinks, so they produce small numbers, and not exact zeros."
            ),
            "Take gradient steps for $f$, and apply the proximal operator once at the end.": (
                "The operator is needed in every step. In general, this does not minimize $f + h$."
            ),
        },
        values=locals(),
    )


@question(cell="breaks-result", minutes=3, difficulty=2)
def rate_too_large(draw: Draw) -> Instance:
    rate = draw.number(1.6, 1.7, 1.8)
    return choice(
        r"""Let $f$ be a strongly convex quadratic function with the largest curvature $L$, and let
        $h = 0$. We run proximal gradient and FISTA (without restarts) from a random start, with
        exact gradients. Both use the learning rate $<<rate>>/L$. What happens?""",
        right="Proximal gradient converges, but FISTA diverges.",
        reason=r"""Proximal gradient is gradient descent here, which converges for $\alpha < 2/L$.
        The momentum coefficient of FISTA approaches 1, and then it needs $\alpha < 4/(3L)$.""",
        wrong={
            "Both converge, and FISTA is faster.": (
                "Extrapolation makes the oscillation along the steepest direction grow."
            ),
            "FISTA converges, but proximal gradient diverges.": (
                "FISTA allows a smaller range of learning rates, and not a larger one."
            ),
            "Both diverge, and FISTA diverges faster.": (
                "The usual guarantee assumes $1/L$, but gradient descent converges below $2/L$."
            ),
        },
        points=2,
        values=locals(),
    )


@question(cell="restart", minutes=5, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    subgradient, plain, restarted = draw.sample("ABC", 3)

    def figure(left, middle, right):
        """Three gaps against the step: one becomes flat, one has waves, and one falls quickly."""
        c, y, lam = np.array([0.004, 1, 0.05]), np.array([30, 0.03, 0.2]), 0.05

        def F(x):
            return c @ (x - y) ** 2 / 2 + lam * abs(x).sum()

        for ax, name in zip((left, middle, right), "ABC", strict=True):
            x = z = np.array([18.5, 1, 1])
            t, gaps = 1, []
            for _ in range(301):
                gaps.append(F(x) - F(shrink(y, lam / c)))
                if name == subgradient:
                    x = x - (c * (x - y) + lam * np.sign(x))
                    continue
                new = shrink(z - c * (z - y), lam)
                if name == restarted and (z - new) @ (new - x) > 0:
                    t = 1
                next_t = (1 + np.sqrt(1 + 4 * t**2)) / 2
                x, z, t = new, new + (t - 1) / next_t * (new - x), next_t
            ax.semilogy(np.maximum(gaps, 1e-15))
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="gap", ylim=(1e-12, 3))

    return short_answer(
        r"""The figure shows the gap $F(x_k) - F^\star$ of three runs on a strongly convex,
        ill-conditioned lasso, whose minimizer has some zero entries. All three use the constant
        learning rate $1/L$. The methods are the subgradient method, FISTA, and FISTA with adaptive
        restart, in some order. Give the method of each run, with a reason.""",
        (
            1,
            """Run <<subgradient>> is the subgradient method. Its steps stay long near a kink, so
            with a constant learning rate the gap stops decreasing.""",
        ),
        (
            1,
            """Run <<plain>> is FISTA. Its momentum coefficient approaches 1, so the iterates pass
            the minimizer again and again, and the gap oscillates while it decreases.""",
        ),
        (
            1,
            """Run <<restarted>> is FISTA with adaptive restart. It removes the momentum when the
            iterates pass the minimizer, so the gap decreases exponentially, with no
            oscillation.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="model", minutes=9, difficulty=2)
def decrease_of_F(draw: Draw) -> Instance:
    return proof(
        r"""Let $F = f + h$, where $h$ is convex and $f$ is $L$-smooth. So, for all $x$ and $z$,
        $$f(x) \le f(z) + \nabla f(z)^\top (x - z) + \tfrac{L}{2} \lVert x - z \rVert^2.$$
        A proximal gradient step from $z$ goes to the minimizer $x^+$ of the model
        $$m(x) = f(z) + \nabla f(z)^\top (x - z) + \frac{\lVert x - z \rVert^2}{2\alpha} + h(x).$$

        **(a)** Let $0 < \alpha \le 1/L$. Prove that $F(x^+) \le F(z)$.

        **(b)** FISTA also takes such steps. Why does (a) not prove that its iterates satisfy
        $F(x_{k+1}) \le F(x_k)$?""",
        (
            1,
            r"""**(a)** Since $\alpha \le 1/L$, we have $L/2 \le 1/(2\alpha)$. Adding $h(x)$ to the
            inequality for $f$ therefore gives $F(x) \le m(x)$ for all $x$.""",
        ),
        (1, r"The point $x^+$ minimizes $m$, so $m(x^+) \le m(z)$."),
        (1, r"Also $m(z) = f(z) + h(z) = F(z)$. So $F(x^+) \le m(x^+) \le m(z) = F(z)$."),
        (
            1,
            r"""**(b)** FISTA steps from the extrapolated point $z_k$, and not from $x_k$. So (a)
            gives only $F(x_{k+1}) \le F(z_k)$, and $F(z_k)$ can be larger than $F(x_k)$.""",
        ),
    )
