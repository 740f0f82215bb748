"""Questions on momentum, Adam and back-propagation."""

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
    sqrt,
    true_or_false,
)

# A paper holds any selection of the questions, so each one states the method that it uses.
MOMENTUM = r"$v_{k+1} = \beta v_k + \nabla f(x_k)$ and $x_{k+1} = x_k - \alpha v_{k+1}$"
ADAM = r"""$$\begin{aligned}
m_t &= \beta_1 m_{t-1} + (1 - \beta_1)\, g_t, & \hat m_t &= m_t / (1 - \beta_1^t), \\
s_t &= \beta_2 s_{t-1} + (1 - \beta_2)\, g_t^2, & \hat s_t &= s_t / (1 - \beta_2^t),
\end{aligned}$$"""


@question(cell="momentum-by-hand", minutes=6, difficulty=1)
def momentum_steps(draw: Draw) -> Instance:
    h = np.array([draw.integer(1, 2), draw.integer(3, 6)])
    x0 = 2 * draw.vector(2, -4, 4)
    alpha, beta = draw.number(0.1, 0.25, 0.5), draw.number(0.2, 0.5, 0.8)
    v1 = h * x0
    x1 = x0 - alpha * v1
    g1 = h * x1
    v2 = beta * v1 + g1
    x2 = x1 - alpha * v2
    # The method converges, and no entry is 0, which would hide a mistake.
    require(alpha * h[1] < 2 * (1 + beta), x1 != 0, v2 != 0, friendly(x1, v2, x2, denominator=10))
    return calculation(
        r"""Let $f(x) = \tfrac12 x^\top H x$ with $H = <<np.diag(h)>>$. The momentum method
        repeats <<MOMENTUM>>. Take $x_0 = <<x0>>$, $v_0 = 0$, $\alpha = <<alpha>>$ and
        $\beta = <<beta>>$. Find $x_1$ and $x_2$.""",
        (
            1,
            r"""The gradient is $Hx$. Since $v_0 = 0$, we get $v_1 = Hx_0 = <<v1>>$, and
            $$x_1 = <<x0>> - <<alpha>>\,<<v1>> = <<x1>>.$$""",
        ),
        (
            1,
            r"""The new gradient is $Hx_1 = <<g1>>$. So the velocity is
            $$v_2 = <<beta>>\,<<v1>> + <<g1>> = <<v2>>.$$""",
        ),
        (1, r"The second step gives $x_2 = <<x1>> - <<alpha>>\,<<v2>> = <<x2>>$."),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="nesterov", minutes=6, difficulty=2)
def nesterov_steps(draw: Draw) -> Instance:
    a, minimizer, x0 = draw.number(3, 4, 5, 6), draw.integer(1, 5), draw.integer(-9, 9)
    b = a * minimizer
    alpha, beta = draw.number(0.1, 0.2, 0.25), draw.number(0.25, 0.5, 0.8)
    g0 = a * x0 - b
    y1 = x0 - alpha * g0
    x1 = y1 + beta * (y1 - x0)
    g1 = a * x1 - b
    y2 = x1 - alpha * g1
    x2 = y2 + beta * (y2 - y1)
    require(alpha * a < 1, g0 != 0, g1 != 0, friendly(y1, x1, y2, x2, denominator=10))
    return calculation(
        r"""Nesterov's method starts with $y_0 = x_0$, and repeats
        $$y_{k+1} = x_k - \alpha f'(x_k), \qquad x_{k+1} = y_{k+1} + \beta\,(y_{k+1} - y_k).$$
        Let $f(x) = <<a / 2>>x^2 - <<b>>x$. Take $x_0 = <<x0>>$,
        $\alpha = <<alpha>>$ and $\beta = <<beta>>$. Find $x_1$ and $x_2$.""",
        (
            1,
            r"""The derivative is $f'(x) = <<a>>x - <<b>>$, so $f'(x_0) = <<g0>>$. The gradient
            step gives $y_1 = <<x0>> - <<alpha>> \cdot <<g0>> = <<y1>>$, and the extrapolation gives
            $$x_1 = <<y1>> + <<beta>>\,(<<y1>> - <<x0>>) = <<x1>>.$$""",
        ),
        (
            1,
            r"""The next derivative is taken at $x_1$, and not at $y_1$. It is $f'(x_1) = <<g1>>$,
            so $y_2 = <<x1>> - <<alpha>> \cdot <<g1>> = <<y2>>$.""",
        ),
        (
            1,
            r"""The extrapolation continues the move from $y_1$ to $y_2$:
            $$x_2 = <<y2>> + <<beta>>\,(<<y2>> - <<y1>>) = <<x2>>.$$""",
        ),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="polyak-by-hand", minutes=8, difficulty=2)
def best_settings(draw: Draw) -> Instance:
    mu, root = draw.integer(1, 9), draw.integer(2, 9)
    kappa = root**2
    L = kappa * mu
    middle, side = (L + mu) / 2, draw.number(-1, 1) * (L - mu) / 2
    H = np.array([[middle, side], [side, middle]])
    q = (root - 1) / (root + 1)
    beta, alpha = q**2, 4 / (mu * (root + 1) ** 2)
    require(friendly(H, denominator=1, size=200), alpha.denominator <= 200)
    return calculation(
        r"""We minimize $f(x) = \tfrac12 x^\top H x$ with $H = <<H>>$. Let $\mu$ and $L$ be the
        smallest and the largest eigenvalue of $H$. With its best learning rate, gradient descent
        has the convergence factor $(\kappa - 1)/(\kappa + 1)$. With Polyak's settings, the momentum
        method has a smaller convergence factor $q$, whose formula is similar. These settings are
        $\beta = q^2$ and $\alpha = 4/(\sqrt L + \sqrt\mu)^2$.

        Find the condition number $\kappa$, and then $q$, $\beta$ and $\alpha$. You may give
        fractions.""",
        (
            2,
            r"""The eigenvectors of $H$ are $(1, 1)$ and $(1, -1)$. So the eigenvalues are
            $\mu = <<middle>> - <<abs(side)>> = <<mu>>$ and
            $L = <<middle>> + <<abs(side)>> = <<L>>$, and $\kappa = L/\mu = <<kappa>>$.""",
        ),
        (
            1,
            r"""Momentum replaces $\kappa$ by $\sqrt\kappa = <<root>>$. So
            $q = (<<root>> - 1)/(<<root>> + 1) = <<frac(q)>>$, and $\beta = <<frac(beta)>>$.""",
        ),
        (
            1,
            r"""Since $\sqrt L = <<root>>\sqrt\mu$, we get
            $\alpha = 4/(<<root + 1>>^2 \cdot <<mu>>) = <<frac(alpha)>>$.""",
        ),
        answers={r"$\kappa$": kappa, "$q$": q, r"$\beta$": beta, r"$\alpha$": alpha},
        values=locals(),
    )


@question(cell="adam-by-hand", minutes=8, difficulty=2)
def adam_steps(draw: Draw) -> Instance:
    # With each of these, the corrected second moment is a perfect square.
    beta2, *sizes = draw.choice([(0.5, 5, 1), (0.5, 1, 11), (0.8, 1, 4), (0.8, 7, 4), (0.6, 7, 3)])
    beta1, beta2, alpha = draw.number(0.5, 0.6, 0.8), exact(beta2), draw.number(0.3, 0.5, 0.6, 0.9)
    g1, g2 = (draw.number(-1, 1) * size for size in sizes)
    x0 = draw.integer(-5, 5)
    m1, s1 = (1 - beta1) * g1, (1 - beta2) * g1**2
    x1 = x0 - alpha * g1 / abs(g1)
    m2, s2 = beta1 * m1 + (1 - beta1) * g2, beta2 * s1 + (1 - beta2) * g2**2
    m_hat, s_hat = m2 / (1 - beta1**2), s2 / (1 - beta2**2)
    x2 = x1 - alpha * m_hat / sqrt(s_hat)
    # With equal coefficients, a student who confuses the two would still be right.
    require(beta1 != beta2, m2 != 0, friendly(m_hat, denominator=2), friendly(x2))
    return calculation(
        r"""Adam starts with $m_0 = s_0 = 0$. For $t = 1, 2, \dots$ it computes <<ADAM>>
        and $x_t = x_{t-1} - \alpha\, \hat m_t / \sqrt{\hat s_t}$. Take $x_0 = <<x0>>$,
        $\alpha = <<alpha>>$, $\beta_1 = <<beta1>>$ and $\beta_2 = <<beta2>>$. The first two
        gradients are $g_1 = <<g1>>$ and $g_2 = <<g2>>$. Find $x_1$ and $x_2$.""",
        (
            1,
            r"""We get $m_1 = <<m1>>$ and $s_1 = <<s1>>$. The bias correction gives
            $\hat m_1 = <<g1>>$ and $\hat s_1 = <<g1**2>>$. So
            $x_1 = <<x0>> - <<alpha>> \cdot <<g1>>/<<abs(g1)>> = <<x1>>$.""",
        ),
        (
            1,
            r"""The averages continue from $m_1$ and $s_1$, and not from the corrected values:
            $$\begin{aligned}
            m_2 &= <<beta1>> \cdot <<m1>> + <<1 - beta1>> \cdot <<g2>> = <<m2>>, \\
            s_2 &= <<beta2>> \cdot <<s1>> + <<1 - beta2>> \cdot <<g2>>^2 = <<s2>>.
            \end{aligned}$$""",
        ),
        (
            1,
            r"""The bias correction gives $\hat m_2 = <<m2>>/<<1 - beta1**2>> = <<m_hat>>$ and
            $\hat s_2 = <<s2>>/<<1 - beta2**2>> = <<s_hat>>$.""",
        ),
        (1, r"So $x_2 = <<x1>> - <<alpha>> \cdot <<m_hat>>/<<sqrt(s_hat)>> = <<x2>>$."),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="backprop-by-hand", minutes=10, difficulty=3)
def back_propagation(draw: Draw) -> Instance:
    x, W1, W2 = draw.vector(2, 1, 3), draw.matrix(2, 2, -2, 2), draw.matrix(2, 2, -3, 3)
    label = draw.choice([0, 1])
    z1 = x @ W1
    a = np.maximum(z1, 0)
    b2 = max(a @ W2) - a @ W2  # Equal logits need no calculator.
    delta2 = exact([0.5, 0.5] - np.eye(2)[label])
    back = delta2 @ W2.T
    delta1 = back * (z1 > 0)
    dW2, dW1 = np.outer(a, delta2), np.outer(x, delta1)
    # One ReLU is off, and it matters. Equal entries would hide a wrong index or transpose.
    require(z1[0] * z1[1] < 0, back != 0, max(b2) < 10)
    require(W1[0, 1] != W1[1, 0], W2[0, 1] != W2[1, 0], x[0] != x[1], back[0] != back[1])
    return calculation(
        r"""A network maps the row vector $x = <<x>>$ to the activations $a = \max(xW_1, 0)$, and
        then to the logits $z = aW_2 + b_2$, where
        $$W_1 = <<W1>>, \qquad W_2 = <<W2>>, \qquad b_2 = <<b2>>.$$
        The loss is $\ell = -\ln p_c$, where $p_j = e^{z_j} / (e^{z_1} + e^{z_2})$. The correct
        class is $c = <<label + 1>>$. Use back-propagation to find the matrices
        $\partial\ell/\partial W_2$ and $\partial\ell/\partial W_1$.""",
        (
            1,
            r"""The forward pass gives $xW_1 = <<z1>>$, $a = <<a>>$ and $z = <<a @ W2 + b2>>$.
            The two logits are equal, so $p = (0.5,\ 0.5)$.""",
        ),
        (
            1,
            r"""We subtract 1 from the probability of the correct class, and get
            $\delta = \partial\ell/\partial z = <<delta2>>$.""",
        ),
        (1, r"So $\partial\ell/\partial W_2 = a^\top \delta = <<dW2>>$."),
        (
            1,
            r"""Next, $\partial\ell/\partial a = \delta W_2^\top = <<back>>$. The ReLU has the
            derivative 0 where its input is negative. So the first layer has
            $\delta' = <<delta1>>$.""",
        ),
        (1, r"So $\partial\ell/\partial W_1 = x^\top \delta' = <<dW1>>$."),
        answers={r"$\partial\ell/\partial W_2$": dW2, r"$\partial\ell/\partial W_1$": dW1},
        values=locals(),
    )


@question(cell="map-answer", minutes=3, difficulty=1)
def increase_of_f(draw: Draw) -> Instance:
    return true_or_false(
        """The momentum method runs on a strongly convex quadratic function $f$, with exact
        gradients. If $f$ increases in some step, then the method diverges with these settings.""",
        False,
        r"""The velocity can carry the iterates past the minimizer, so that $f$ increases for some
        steps. This oscillation still decays if $0 < \alpha < 2(1 + \beta)/L$, where $L$ is the
        largest curvature. (The first sentence is enough for the point.)""",
    )


@question(cell="scale-theorem", minutes=3, difficulty=2)
def scaled_loss(draw: Draw) -> Instance:
    factor = draw.choice([10, 100, 1000])
    return true_or_false(
        r"""We multiply a loss by <<factor>>, and keep the start and all the settings of Adam, with
        $\varepsilon = 0$. No entry of the first gradient is 0. Then Adam computes the same iterates
        as before.""",
        True,
        r"""Each gradient is multiplied by <<factor>>. So the average $\hat m$ of the gradients is
        multiplied by <<factor>>, and the average $\hat s$ of their squares by $<<factor>>^2$. The
        factor cancels in the step $\alpha\, \hat m / \sqrt{\hat s}$.""",
        values=locals(),
    )


@question(cell="velocity-by-hand", minutes=3, difficulty=1)
def effective_rate(draw: Draw) -> Instance:
    old, new = exact(draw.choice([(0.9, 0.99), (0.5, 0.9), (0.8, 0.95), (0.9, 0.98)]))
    factor = (1 - old) / (1 - new)
    return choice(
        r"""The momentum method repeats <<MOMENTUM>>. The gradient has been constant for many
        steps. You raise $\beta$ from <<old>> to <<new>>. How must you change $\alpha$, so that the
        steps have the same length as before in the long run?""",
        right=r"Divide $\alpha$ by <<factor>>.",
        reason=r"""With a constant gradient $g$, the velocity approaches the solution of
        $v = \beta v + g$. So the step is $\alpha g/(1 - \beta)$, and $1 - \beta$ has decreased from
        <<1 - old>> to <<1 - new>>.""",
        wrong={
            r"Multiply $\alpha$ by <<factor>>.": r"A larger $\beta$ makes the steps longer.",
            r"Divide $\alpha$ by about <<rounded(new / old, 1)>>.": (
                r"The step is proportional to $1/(1 - \beta)$, and not to $\beta$."
            ),
            r"Keep $\alpha$ the same.": "The velocity is a sum of gradients, and not an average.",
        },
        values=locals(),
    )


@question(cell="scale-answer", minutes=4, difficulty=3)
def where_adam_helps(draw: Draw) -> Instance:
    return choice(
        r"""We minimize $f(x) = \tfrac12 x^\top H x$ from the start $(1, 2)$. With $H = I$, Adam
        comes close to the minimizer quickly. We keep its settings, with $\varepsilon = 0$, and
        change $H$. For which matrix does Adam become much slower?""",
        right="$H = <<[[501, 500], [500, 501]]>>$",
        reason="""This matrix has the eigenvalues 1 and 1001, and its flat direction $(1, -1)$ mixes
        the two coordinates. Adam scales each coordinate separately, so it cannot correct that.""",
        wrong={
            "$H = <<[[1, 0], [0, 1001]]>>$": """The condition number is large, but only the
                gradient of one coordinate is scaled. So the iterates do not change.""",
            "$H = <<[[0.001, 0], [0, 0.001]]>>$": """Small gradients make gradient descent slow,
                but the steps of Adam do not depend on their scale.""",
            "$H = <<[[500, 1], [1, 500]]>>$": """The coordinates are mixed, but the eigenvalues are
                499 and 501. So there is no flat direction.""",
        },
        points=2,
    )


@question(cell="map-answer", minutes=5, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    low, good, high = draw.sample("ABC", 3)

    def figure(left, middle, right):
        """Three curves of f against the step: one falls slowly, one quickly, and one in waves."""
        h = np.array([1, 50])
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            beta = {low: 0, good: 0.7, high: 0.97}[name]
            x, v, losses = np.array([1, 0.1]), 0, []
            for _ in range(81):
                losses.append(h @ x**2 / 2)
                v = beta * v + h * x
                x = x - 0.025 * v
            ax.semilogy(losses)
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="$f(x_k)$", ylim=(1e-8, 3))

    return short_answer(
        r"""The figure shows three runs of the momentum method on an ill-conditioned quadratic
        function with the minimum value 0. They have the same learning rate. Their momentum
        coefficients $\beta$ are 0, 0.7 and 0.97, in some order. Give the $\beta$ of each run, with
        a reason.""",
        (
            1,
            r"""Run <<low>> has $\beta = 0$. This is gradient descent, which decreases $f$ steadily,
            but converges slowly along the flat direction.""",
        ),
        (
            1,
            r"""Run <<high>> has $\beta = 0.97$. The iterates pass the minimizer and come back, so
            $f$ oscillates, and the oscillation decays slowly.""",
        ),
        (
            1,
            r"""Run <<good>> has $\beta = 0.7$. The velocity makes the steps along the flat
            direction longer, and $\beta$ is small enough that oscillations decay quickly.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="bias", minutes=8, difficulty=2)
def bias_correction(draw: Draw) -> Instance:
    return proof(
        r"""Let $0 < \beta < 1$, $m_0 = 0$ and $m_t = \beta m_{t-1} + (1 - \beta)\, g_t$. The
        gradients $g_1, g_2, \dots$ are random, and they all have the same mean $\bar g$.

        **(a)** Prove that $\mathbb{E}[m_t] = (1 - \beta^t)\, \bar g$ for all $t \ge 0$.

        **(b)** Adam divides $m_t$ by $1 - \beta^t$. Say why, and why this matters only in the
        first steps.""",
        (1, r"**(a)** We use induction. For $t = 0$, both sides are 0."),
        (
            2,
            r"""Suppose that the claim holds for $t - 1$. The expected value is linear, so
            $$\mathbb{E}[m_t] = \beta\,(1 - \beta^{t-1})\, \bar g + (1 - \beta)\, \bar g
            = (1 - \beta^t)\, \bar g.$$""",
        ),
        (
            1,
            r"""**(b)** After the division, the mean is exactly $\bar g$, so the estimate has no
            bias. As $t$ grows, $\beta^t$ approaches 0, and the divisor approaches 1.""",
        ),
    )


@question(cell="adam", minutes=7, difficulty=3)
def false_step_length(draw: Draw) -> Instance:
    return proof(
        r"""In one variable, Adam moves by $\alpha\, \hat m_t / \sqrt{\hat s_t}$. Here $\hat m_t$ is
        the bias-corrected moving average of the gradients, with the coefficient $\beta_1$, and
        $\hat s_t$ is that of their squares, with $\beta_2$. Let $g_1 \ne 0$. This argument claims
        that no step is longer than $\alpha$, for any $\beta_1$ and $\beta_2$ in $[0, 1)$.

        1. We have $\hat m_t = \sum_i w_i\, g_i$, with weights $w_i \ge 0$ whose sum is 1.
        2. The square is a convex function, so $\hat m_t^2 \le \sum_i w_i\, g_i^2$.
        3. The sum on the right is $\hat s_t$, so $\hat m_t^2 \le \hat s_t$.
        4. Therefore $\alpha\, |\hat m_t| / \sqrt{\hat s_t} \le \alpha$.

        Find the first false line, and say why it is false. Then give a condition on $\beta_1$ and
        $\beta_2$ under which the argument is correct for all gradients.""",
        (1, "Line 3 is false."),
        (
            2,
            r"""The weights $w_i$ come from $\beta_1$, but the weights in $\hat s_t$ come from
            $\beta_2$. (An example is not required. With $\beta_1 = 0$, $\beta_2 = 0.5$, $g_1 = 1$
            and $g_2 = 2$, we get $\hat m_2^2 = 4$ and $\hat s_2 = 3$.)""",
        ),
        (1, r"If $\beta_1 = \beta_2$, the weights are the same, and the argument is correct."),
    )
