"""Questions on gradient descent, the condition number, backtracking and rates of convergence."""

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
from course_tools.exams.latex import fill

# A paper holds any selection of the questions, so each one states the method that it uses.
DESCENT = r"$x_{k+1} = x_k - \alpha \nabla f(x_k)$"


@question(cell="descent-by-hand", minutes=6, difficulty=1)
def descent_steps(draw: Draw) -> Instance:
    a, b, p = draw.integer(2, 3), draw.integer(2, 3), draw.integer(2, 8)
    x0, alpha = draw.vector(2, -4, 4), draw.number(0.1, 0.2, 0.25)
    H, linear = np.array([[2, b], [b, 2 * a]]), np.array([p, 0])
    g0 = H @ x0 - linear
    x1 = x0 - alpha * g0
    g1 = H @ x1 - linear
    x2 = x1 - alpha * g1
    # The function has a minimizer, and no entry is 0, which would hide a mistake.
    require(4 * a > b**2, g0 != 0, x1 != 0, g1 != 0, friendly(x1, g1, x2, denominator=10))
    return calculation(
        r"""Let $f(x) = u^2 + <<b>>uv + <<a>>v^2 - <<p>>u$, where $x = (u, v)$. Gradient descent
        repeats <<DESCENT>>. Take $x_0 = <<x0>>$ and $\alpha = <<alpha>>$. Find $x_1$ and $x_2$.""",
        (
            1,
            r"""The gradient is $(2u + <<b>>v - <<p>>,\ <<b>>u + <<2 * a>>v)$. At $x_0$, this is
            $<<g0>>$.""",
        ),
        (1, r"So $x_1 = <<x0>> - <<alpha>>\,<<g0>> = <<x1>>$."),
        (
            1,
            r"""The gradient at $x_1$ is $<<g1>>$. So
            $x_2 = <<x1>> - <<alpha>>\,<<g1>> = <<x2>>$.""",
        ),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="best-rate", minutes=8, difficulty=2)
def best_learning_rate(draw: Draw) -> Instance:
    a, b, sign = draw.integer(2, 10), draw.integer(2, 18), draw.choice([-1, 1])
    mu, L, operator = 2 * a - b, 2 * a + b, "+" if sign > 0 else "-"
    require(mu > 0)
    H = np.array([[2 * a, sign * b], [sign * b, 2 * a]])
    limit, best, r = 2 / L, 2 / (L + mu), (L - mu) / (L + mu)
    return calculation(
        r"""Let $f(x) = <<a>>u^2 <<operator>> <<b>>uv + <<a>>v^2$, where $x = (u, v)$. Gradient
        descent repeats <<DESCENT>>. You may give your answers as fractions.

        **(a)** The method converges from every start exactly when $0 < \alpha < \alpha_{\max}$.
        Find $\alpha_{\max}$.

        **(b)** We want the guarantee $\lVert x_{k+1} \rVert \le r \lVert x_k \rVert$ for every
        start. Find the smallest possible $r$, and the learning rate $\alpha^\star$ that gives
        it.""",
        (
            1,
            r"""The Hessian is $<<H>>$, with the eigenvectors $(1, 1)$ and $(1, -1)$. Its
            eigenvalues are $\mu = <<2 * a>> - <<b>> = <<mu>>$ and
            $L = <<2 * a>> + <<b>> = <<L>>$.""",
        ),
        (
            1,
            r"""**(a)** The steep direction needs $1 - \alpha L > -1$. So
            $\alpha_{\max} = 2/L = <<frac(limit)>>$.""",
        ),
        (
            1,
            r"""**(b)** The best learning rate satisfies $1 - \alpha\mu = \alpha L - 1$. So
            $\alpha^\star = 2/(L + \mu) = <<frac(best)>>$.""",
        ),
        (1, r"Then $r = 1 - \alpha^\star \mu = (L - \mu)/(L + \mu) = <<frac(r)>>$."),
        answers={r"$\alpha_{\max}$": limit, "$r$": r, r"$\alpha^\star$": best},
        values=locals(),
    )


@question(cell="backtracking-by-hand", minutes=9, difficulty=2)
def one_search(draw: Draw) -> Instance:
    a, x0 = draw.integer(2, 5), draw.vector(2, -4, 4)
    first, c = draw.number(0.25, 0.4, 0.5, 0.8, 1), draw.number(0.2, 0.25, 0.4, 0.5)
    weights = np.array([1, a])
    f0, g = weights @ x0**2, 2 * weights * x0
    slope = c * (g @ g)
    rates = first / exact(draw.choice([[1, 2], [1, 2, 4]]))
    points = [x0 - rate * g for rate in rates]
    found, allowed = np.array([weights @ point**2 for point in points]), f0 - slope * rates
    alpha, x1 = rates[-1], points[-1]
    # The last trial is accepted, with no tie. The one before does not increase f, so c matters.
    require(found[:-1] > allowed[:-1], found[-1] < allowed[-1], found[-2] <= f0, x1 != 0)
    require(10 * alpha >= 1, g @ g <= 800, friendly(found, allowed, denominator=20, size=400))
    rows = r" \\ ".join(
        fill(r"<<rate>> & <<point>> & <<left>> & <<right>>", locals())
        for rate, point, left, right in zip(rates, points, found, allowed, strict=True)
    )
    return calculation(
        r"""Let $f(x) = u^2 + <<a>>v^2$, where $x = (u, v)$, and let $g$ be the gradient at
        $x_0 = <<x0>>$. Backtracking starts with $\alpha = <<first>>$, and halves $\alpha$ until
        $$f(x_0 - \alpha g) \le f(x_0) - c\,\alpha \lVert g \rVert^2.$$
        Take $c = <<c>>$. Find the accepted learning rate $\alpha$, and the new point $x_1$.""",
        (
            1,
            r"""We have $f(x_0) = <<f0>>$, $g = <<g>>$ and $\lVert g \rVert^2 = <<g @ g>>$. So the
            right side is $<<f0>> - <<slope>>\,\alpha$.""",
        ),
        (
            2,
            r"""The trials are
            $$\begin{array}{cccc}
            \alpha & x_0 - \alpha g & \text{left side} & \text{right side} \\
            <<rows>>
            \end{array}$$""",
        ),
        (
            1,
            r"""Only the last of these trials satisfies the condition. So $\alpha = <<alpha>>$
            and $x_1 = <<x1>>$.""",
        ),
        answers={r"$\alpha$": alpha, "$x_1$": x1},
        values=locals(),
    )


@question(cell="strongly-convex", minutes=9, difficulty=3)
def bounds_on_the_minimum(draw: Draw) -> Instance:
    mu, L = draw.number(2, 4, 5), draw.number(5, 8, 10, 20)
    f0, g = draw.integer(10, 30), draw.vector(2, -8, 8)
    square = g @ g
    low, high = f0 - square / (2 * mu), f0 - square / (2 * L)
    require(mu < L, friendly(low, high, denominator=2))
    return calculation(
        r"""Every eigenvalue of the Hessian of $f$ is between $\mu = <<mu>>$ and $L = <<L>>$, at
        every point. At one point $x$, we know the value $f(x) = <<f0>>$ and the gradient
        $g = <<g>>$. Find the smallest possible value $A$ and the largest possible value $B$ of the
        minimum $f^\star$.""",
        (
            2,
            r"""The function lies between two parabolas. For every step $d$,
            $$f(x) + g^\top d + \tfrac{\mu}{2} \lVert d \rVert^2 \le f(x + d)
            \le f(x) + g^\top d + \tfrac{L}{2} \lVert d \rVert^2.$$
            So $f^\star$ lies between their minimum values. The function can equal either
            parabola, so both values are possible.""",
        ),
        (
            1,
            r"""The lower parabola is lowest at $d = -g/\mu$. With $\lVert g \rVert^2 = <<square>>$,
            we get $A = f(x) - \lVert g \rVert^2/(2\mu) = <<f0>> - <<square>>/<<2 * mu>>
            = <<low>>$.""",
        ),
        (
            1,
            r"""The upper parabola is lowest at $d = -g/L$. So
            $B = <<f0>> - <<square>>/<<2 * L>> = <<high>>$.""",
        ),
        answers={"$A$": low, "$B$": high},
        values=locals(),
    )


@question(cell="conditioning", minutes=3, difficulty=2)
def scaled_function(draw: Draw) -> Instance:
    factor = draw.choice([10, 100, 1000])
    return true_or_false(
        r"""Let $f$ be a quadratic function with a positive definite Hessian. We run gradient
        descent on $f$ and on $<<factor>>f$, from the same start. Each run uses the learning rate
        $1/L$, where $L$ is the largest curvature of its own function.

        Then the two runs have the same iterates.""",
        True,
        r"""The gradient and $L$ are both multiplied by <<factor>>, so the step $-\nabla f/L$ does
        not change.""",
        values=locals(),
    )


@question(cell="smoothness", minutes=3, difficulty=1)
def is_it_smooth(draw: Draw) -> Instance:
    formula, curvature = draw.choice(
        [("x^6", "30x^4"), ("x^2 + e^x", "2 + e^x"), ("e^x + e^{-x}", "e^x + e^{-x}")]
    )
    return true_or_false(
        r"""A function is $L$-smooth if $|f'(x) - f'(y)| \le L\,|x - y|$ for all $x$ and $y$.

        The function $f(x) = <<formula>>$ on the real line is $L$-smooth for some
        number $L$.""",
        False,
        r"""The curvature of an $L$-smooth function is never above $L$. But $f''(x) = <<curvature>>$
        grows without bound as $x$ grows.""",
        values=locals(),
    )


@question(cell="conditioning", minutes=6, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    small, good, large = draw.sample("ABC", 3)
    L = draw.choice([10, 20, 100])
    rates = exact([0.2, 1.5, 2.2]) / L

    def figure(left, middle, right):
        """Three curves of f: one falls slowly, one falls quickly, and one falls and rises."""
        h, x0, steps = np.array([L / 10, L]), np.array([1, 0.001]), np.arange(41)
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            alpha = float(rates[[small, good, large].index(name)])
            iterates = x0 * (1 - alpha * h) ** steps[:, None]
            ax.semilogy(iterates**2 @ h / 2)
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="$f(x_k)$", ylim=(1e-7, 1e3))

    return short_answer(
        r"""The figure shows three runs of gradient descent on $f(x) = \tfrac12 x^\top H x$, from
        the same start. The eigenvalues of $H$ are <<L // 10>> and <<L>>. The learning rates are
        <<rates[0]>>, <<rates[1]>> and <<rates[2]>>, in some order.

        **(a)** Give the learning rate of each run, with a reason.

        **(b)** In one run, $f$ first decreases and then increases. Explain the decrease.""",
        (
            1,
            r"""**(a)** A step multiplies the coordinate along each eigenvector by
            $1 - \alpha\lambda$. Run <<large>> has $\alpha = <<rates[2]>>$: the factor of the steep
            direction is $-1.2$, so the method diverges.""",
        ),
        (
            1,
            r"""Run <<small>> has $\alpha = <<rates[0]>>$, and run <<good>> has
            $\alpha = <<rates[1]>>$. The factors of the flat direction are 0.98 and 0.85, so the
            smaller learning rate is slower.""",
        ),
        (
            1,
            r"""**(b)** The start has only a very small coordinate in the steep direction. At first,
            most of $f$ comes from the flat direction, whose coordinate shrinks in every step.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="practice", minutes=3, difficulty=2)
def choose_a_remedy(draw: Draw) -> Instance:
    spread = draw.choice([100, 500, 1000])
    return choice(
        r"""A linear model has two uncorrelated features with the mean 0, and no constant term.
        Their standard deviations are 1 and <<spread>>. We fit it by least squares. Gradient descent
        with the learning rate $1/L$ is far too slow, where $L$ is the largest curvature. Which
        change makes the method converge in the fewest steps?""",
        right="Divide the second feature by <<spread>>, and compute $1/L$ again.",
        reason=r"""The curvatures are the variances of the features, so $\kappa = <<spread>>^2$.
        After this change, both curvatures are 1, and one step is enough.""",
        wrong={
            "Divide both features by <<spread>>, and compute $1/L$ again.": (
                r"Both curvatures are divided by the same number, so $\kappa$ does not change."
            ),
            "Keep the features, and multiply the learning rate by <<spread>>.": (
                "Above $2/L$, the method diverges in the steep direction."
            ),
            "Keep the features, and choose each learning rate by backtracking.": (
                r"Backtracking finds a learning rate that works, but it does not reduce $\kappa$."
            ),
        },
        values=locals(),
    )


@question(cell="linear-rate", minutes=3, difficulty=1)
def linear_convergence(draw: Draw) -> Instance:
    steps, digits = draw.choice([20, 30, 40, 50]), draw.choice([3, 4])
    return choice(
        r"""The gap $f(x_k) - f^\star$ of a method converges linearly, with the same factor in every
        step. It is 1 at the start, and 0.1 after <<steps>> steps. After how many steps in total is
        it $10^{-<<digits>>}$?""",
        right="<<steps * digits>>",
        reason=r"""Linear convergence multiplies the gap by a fixed factor in each step. So every
        <<steps>> steps divide the gap by 10, and we need this <<digits>> times.""",
        wrong={
            "<<steps * 10 ** (digits - 1)>>": (
                "This holds for a gap proportional to $1/k$, which is sublinear convergence."
            ),
            "<<round(steps * 10 / 9)>>": (
                "The gap does not follow a straight line. Its logarithm does."
            ),
            "<<steps * (digits - 1)>>": "These are only the steps after the gap has reached 0.1.",
        },
        values=locals(),
    )


@question(cell="nonconvex", minutes=8, difficulty=2)
def few_large_gradients(draw: Draw) -> Instance:
    return proof(
        r"""A function $f$ has the minimum value $f^\star$. It need not be convex. Write
        $g_k = \nabla f(x_k)$ and $\Delta_0 = f(x_0) - f^\star$. A method guarantees that, for a
        fixed $\delta > 0$ and for every $k \ge 0$,
        $$f(x_{k+1}) \le f(x_k) - \delta \lVert g_k \rVert^2.$$
        Let $\varepsilon > 0$. Prove that at most $\Delta_0/(\delta \varepsilon^2)$ of the iterates
        have $\lVert g_k \rVert \ge \varepsilon$.""",
        (
            2,
            r"""Add the inequalities for $k = 0, \dots, K - 1$. This is a telescoping sum:
            $$\delta \sum_{k=0}^{K-1} \lVert g_k \rVert^2 \le f(x_0) - f(x_K).$$""",
        ),
        (1, r"Since $f(x_K) \ge f^\star$, the right side is at most $\Delta_0$."),
        (
            1,
            r"""If $m$ of these gradients have $\lVert g_k \rVert \ge \varepsilon$, then the left
            side is at least $\delta m \varepsilon^2$. So $m \le \Delta_0/(\delta \varepsilon^2)$,
            for every $K$.""",
        ),
    )


@question(cell="linear-rate", minutes=7, difficulty=3)
def false_linear_rate(draw: Draw) -> Instance:
    return proof(
        r"""Let $f$ be convex and $L$-smooth on the real line, with the minimizer $x^\star$. We run
        gradient descent with $\alpha = 1/L$. Write $g_k = f'(x_k)$ and
        $\Delta_k = f(x_k) - f(x^\star)$, and suppose that every $\Delta_k > 0$. This argument
        claims that the gap always converges linearly.

        1. By the descent lemma, $\Delta_{k+1} \le \Delta_k - g_k^2/(2L)$.
        2. Since $f$ is convex and $\Delta_k > 0$, we have $g_k \ne 0$.
        3. So $m_k = g_k^2/(2L\Delta_k)$ is positive, and $\Delta_{k+1} \le (1 - m_k)\, \Delta_k$.
        4. All $m_k$ are positive, so there is a number $m > 0$ with $m_k \ge m$ for all $k$.
        5. Therefore $\Delta_k \le (1 - m)^k \Delta_0$.

        Find the first false line, and say why it is false. Then name an assumption on $f$ that
        makes this line true, and give the $m$ that it guarantees.""",
        (1, "Line 4 is false."),
        (
            1,
            r"""Infinitely many positive numbers can tend to 0. (An example is not required. If
            $f(x) = x^4$ near 0, then $m_k = 8x_k^2/L$ tends to 0.)""",
        ),
        (
            2,
            r"""Assume that $f$ is $\mu$-strongly convex, or that it satisfies the PL condition.
            Then $g_k^2 \ge 2\mu \Delta_k$, so we can take $m = \mu/L$.""",
        ),
    )
