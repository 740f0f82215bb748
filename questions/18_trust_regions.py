"""Questions on conjugate gradients, trust regions and curve fits."""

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
MODEL = r"$m(d) = g^\top d + \tfrac12 d^\top H d$"
CG = r"""$$\begin{aligned}
\alpha_k &= \lVert r_k \rVert^2 / (p_k^\top H p_k), & d_{k+1} &= d_k + \alpha_k p_k, &
r_{k+1} &= r_k + \alpha_k H p_k, \\
\beta_k &= \lVert r_{k+1} \rVert^2 / \lVert r_k \rVert^2, & p_{k+1} &= -r_{k+1} + \beta_k p_k.
\end{aligned}$$"""


@question(cell="cg-by-hand", minutes=10, difficulty=2)
def conjugate_gradient_steps(draw: Draw) -> Instance:
    side = draw.integer(-3, 3)
    H = np.array([[draw.integer(1, 7), side], [side, draw.integer(1, 7)]])
    g = draw.vector(2, -6, 6)
    require(H[0, 0] * H[1, 1] > side**2)
    p0 = -g
    alpha0 = (g @ g) / (p0 @ H @ p0)
    d1, r1 = alpha0 * p0, g + alpha0 * H @ p0
    beta = (r1 @ r1) / (g @ g)
    p1 = -r1 + beta * p0
    require(r1 != 0, p1 != 0, alpha0 != 1, beta != 1, friendly(d1, r1, p1, denominator=4, size=9))
    alpha1 = (r1 @ r1) / (p1 @ H @ p1)
    d2 = d1 + alpha1 * p1
    require(d2 != 0, alpha1 != alpha0, friendly(alpha0, alpha1, beta, d2, denominator=10))
    return calculation(
        r"""The conjugate gradient method starts with $d_0 = 0$, $r_0 = g$ and $p_0 = -g$, and
        repeats <<CG>> Let $H = <<H>>$ and $g = <<g>>$. Find $d_1$, $p_1$ and $d_2$.""",
        (
            1,
            r"""We have $p_0 = <<p0>>$ and $Hp_0 = <<H @ p0>>$. So
            $\alpha_0 = <<g @ g>>/<<p0 @ H @ p0>> = <<alpha0>>$, and $d_1 = <<d1>>$.""",
        ),
        (1, r"The new residual is $r_1 = <<g>> + <<alpha0>>\,<<H @ p0>> = <<r1>>$."),
        (
            1,
            r"""Since $\lVert r_1 \rVert^2 = <<r1 @ r1>>$, we get $\beta_0 = <<beta>>$, and
            $p_1 = <<-r1>> + <<beta>>\,<<p0>> = <<p1>>$.""",
        ),
        (
            2,
            r"""Now $Hp_1 = <<H @ p1>>$ and $p_1^\top H p_1 = <<p1 @ H @ p1>>$. So
            $\alpha_1 = <<alpha1>>$, and $$d_2 = <<d1>> + <<alpha1>>\,<<p1>> = <<d2>>.$$
            (As a test, $Hd_2 = -g$. Solving this equation for $d_2$ also gets these points.)""",
        ),
        answers={"$d_1$": d1, "$p_1$": p1, "$d_2$": d2},
        values=locals(),
    )


@question(cell="trust-by-hand", minutes=8, difficulty=2)
def trust_region_trial(draw: Draw) -> Instance:
    a, b, x = draw.integer(2, 12), draw.integer(1, 9), draw.integer(-1, 1)
    radius = draw.number(1, 2, 3)

    def f(x):
        return x**4 - a * x**2 + b * x

    g, H = 4 * x**3 - 2 * a * x + b, 12 * x**2 - 2 * a
    require(g != 0, H != 0, abs(g) != abs(H))
    require(H < 0 or abs(g / H) > radius)  # The step is on the boundary.
    d = -radius * g / abs(g)
    predicted, actual = -(g * d + H * d**2 / 2), f(x) - f(x + d)
    ratio = actual / predicted
    require(ratio not in exact([0, 0.25, 0.75]), x + d != 0, friendly(ratio, denominator=25))
    require(friendly(actual, predicted))
    case = int(ratio > 0.25) + int(ratio > 0.75)
    new_radius = [radius / 4, radius, 2 * radius][case]
    place = ["below 0.25", "between 0.25 and 0.75", "above 0.75"][case]
    why = (
        "The curvature is negative" if H < 0 else "The Newton step $-g/H$ is longer than the radius"
    )
    return calculation(
        r"""Let $f(x) = x^4 - <<a>>x^2 + <<b if b > 1 else "">>x$. A trust-region method is at
        $x = <<x>>$, with the radius $\delta = <<radius>>$. Its step $d$ minimizes the model
        $m(d) = f'(x)\, d + \tfrac12 f''(x)\, d^2$ subject to $|d| \le \delta$. The ratio $\rho$ is
        the actual decrease of $f$, divided by the decrease that the model predicts. The new radius
        is $|d|/4$ if $\rho < 0.25$, it is $\max(\delta, 2|d|)$ if $\rho > 0.75$, and it is $\delta$
        otherwise. Find $d$, $\rho$ and the new radius.""",
        (
            2,
            r"""We have $g = f'(<<x>>) = <<g>>$ and $H = f''(<<x>>) = <<H>>$. <<why>>, so the step
            ends on the boundary. Its sign is opposite to that of $g$, so $d = <<d>>$.""",
        ),
        (
            1,
            r"""The predicted decrease is
            $-m(d) = <<-g * d>> - \tfrac12 \cdot <<H>> \cdot <<d**2>> = <<predicted>>$.""",
        ),
        (
            1,
            r"""The actual decrease is
            $f(<<x>>) - f(<<x + d>>) = <<f(x)>> - <<f(x + d)>> = <<actual>>$. So
            $\rho = <<ratio>>$.""",
        ),
        (1, "The ratio is <<place>>, so the new radius is $<<new_radius>>$."),
        answers={"$d$": d, r"$\rho$": ratio, "the new radius": new_radius},
        values=locals(),
    )


@question(cell="fit-by-hand", minutes=10, difficulty=3)
def damped_step(draw: Draw) -> Instance:
    x, y = draw.vector(2, 1, 3), draw.vector(2, 1, 12)
    t, damping = exact(draw.choice([(0, 1), (0, 2), (1, 2), (-1, 1)])), draw.number(0.5, 1, 2)
    # The curve x₁ (t + x₂) is a line, but it is not linear in its parameters.
    R = x[0] * (t + x[1]) - y
    J = np.array([[t_i + x[1], x[0]] for t_i in t])
    B, g = J.T @ J, J.T @ R
    damped = B + damping * np.diag(np.diag(B))
    require(R != 0, J != 0, g != 0, friendly(damped, g, denominator=1, size=60))
    determinant = damped[0, 0] * damped[1, 1] - damped[0, 1] ** 2
    d = np.array([[-damped[1, 1], damped[0, 1]], [damped[0, 1], -damped[0, 0]]]) @ g / determinant
    require(d != 0, friendly(d, denominator=12))
    return calculation(
        r"""We fit the curve $\varphi(t; x) = x_1 (t + x_2)$ to the two points
        $(t_1, y_1) = <<[t[0], y[0]]>>$ and $(t_2, y_2) = <<[t[1], y[1]]>>$. The residuals are
        $R_i = \varphi(t_i; x) - y_i$, and $J$ is their Jacobian. The Levenberg-Marquardt step
        solves $$(J^\top J + \lambda D^2)\, d = -J^\top R,$$ where the diagonal matrix $D^2$ has the
        same diagonal as $J^\top J$. At $x = <<x>>$, find the gradient $g$ of
        $\tfrac12 \lVert R \rVert^2$, and the step $d$ for $\lambda = <<damping>>$.""",
        (
            2,
            r"""Row $i$ of the Jacobian is $(t_i + x_2,\ x_1)$. So $R = <<R>>$ and $J = <<J>>$.""",
        ),
        (1, r"The gradient is $g = J^\top R = <<g>>$."),
        (
            1,
            r"""We have $J^\top J = <<B>>$. The damping multiplies its diagonal by
            $1 + \lambda = <<1 + damping>>$, so $$<<damped>> d = <<column(-g)>>.$$""",
        ),
        (
            1,
            """The determinant of this matrix is <<determinant>>. Multiplying by its inverse gives
            $d = <<d * determinant>>/<<determinant>> = <<d>>$.""",
        ),
        answers={"$g$": g, "$d$": d},
        values=locals(),
    )


@question(cell="census-result", minutes=5, difficulty=1)
def error_of_a_fit(draw: Draw) -> Instance:
    root, last, multiple = draw.number(2, 4, 5), draw.integer(2, 5), draw.integer(-2, 2)
    B = np.array([[root**2 + last * multiple**2, last * multiple], [last * multiple, last]])
    N, sigma = draw.integer(6, 14), draw.integer(2, 6)
    squares, determinant, error = (N - 2) * sigma**2, last * root**2, sigma / root
    require(sigma != root)
    return calculation(
        r"""We fit a curve with $n = 2$ parameters to $N = <<N>>$ data points. At the fit, the
        residuals $R$ and their Jacobian $J$ have $\lVert R \rVert^2 = <<squares>>$ and
        $J^\top J = <<B>>$. The standard error of parameter $j$ is
        $$s_j = \sigma \sqrt{\big[(J^\top J)^{-1}\big]_{jj}}, \qquad
        \sigma^2 = \frac{\lVert R \rVert^2}{N - n}.$$ Find the standard error $s_1$.""",
        (1, r"We have $\sigma^2 = <<squares>>/<<N - 2>> = <<sigma**2>>$, so $\sigma = <<sigma>>$."),
        (
            1,
            r"""The determinant of $J^\top J$ is <<determinant>>. So the first diagonal entry of its
            inverse is $<<last>>/<<determinant>> = <<frac(1 / root**2)>>$.""",
        ),
        (1, r"So $s_1 = <<sigma>> \cdot <<frac(1 / root)>> = <<error>>$."),
        answers={"$s_1$": error},
        values=locals(),
    )


@question(cell="newton-cg", minutes=5, difficulty=2)
def read_the_gaps(draw: Draw) -> Instance:
    few, narrow, wide = draw.sample("ABC", 3)
    count = draw.choice([4, 5])

    def figure(left, middle, right):
        """Three curves of the gap: one falls slowly, one quickly, and one drops suddenly."""
        eigenvalues = {
            few: np.repeat(np.geomspace(1, 1000, count), 200 // count),
            narrow: np.linspace(1, 9, 200),
            wide: np.linspace(1, 1000, 200),
        }
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            h, r = eigenvalues[name], np.ones(200)
            p, gaps = -r, [r @ (r / h)]
            while len(gaps) <= 15 and gaps[-1] > 1e-12 * gaps[0]:
                new = r + (r @ r) / (p @ (h * p)) * h * p
                r, p = new, -new + (new @ new) / (r @ r) * p
                gaps.append(r @ (r / h))
            ax.semilogy(np.array(gaps) / gaps[0], marker=".")
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="gap / first gap")
            ax.set(xlim=(-0.5, 15.5), ylim=(1e-10, 3))

    return short_answer(
        r"""The conjugate gradient method minimizes three quadratic functions of 200 variables. The
        figure shows the gap, which is the value minus the minimum value. The eigenvalues of the
        three Hessians are:

        1. evenly spaced from 1 to 9;
        2. evenly spaced from 1 to 1000;
        3. from 1 to 1000, but with only <<count>> different values.

        Give the run that belongs to each Hessian, with a reason.""",
        (
            1,
            r"""Hessian 1 is run <<narrow>>. The condition number is only 9, so the gap decreases
            quickly and steadily.""",
        ),
        (
            1,
            r"""Hessian 2 is run <<wide>>. The condition number is 1000, and the eigenvalues form no
            clusters, so the convergence is slow.""",
        ),
        (
            1,
            r"""Hessian 3 is run <<few>>. With <<count>> different eigenvalues, the method reaches
            the minimizer after at most <<count>> steps, for any condition number.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="solvers-result", minutes=3, difficulty=1)
def choose_the_solver(draw: Draw) -> Instance:
    sparse, cg = "A sparse factorization of $H$.", "The conjugate gradient method."
    dense = {"A dense factorization of $H$.": "A dense matrix would have $10^{12}$ entries."}
    if draw.choice([True, False]):
        problem = r"Each term of $f$ contains only $x_i$ and $x_{i+1}$, for some $i$"
        condition, right = "$10^{10}$, with no clusters of eigenvalues", sparse
        reason = """The Hessian is tridiagonal, so its factorization has no fill-in. The cost is
        proportional to the number of variables, for any condition number."""
        other = {cg: r"It would need about $\sqrt\kappa = 10^5$ steps for each correct digit."}
    else:
        problem = "Each variable shares a term of $f$ with about ten others, chosen at random"
        condition, right = "20", cg
        reason = """Products with the sparse Hessian are cheap. The condition number is small, so a
        few dozen of these products are enough."""
        other = {sparse: "With random connections, the factorization has very much fill-in."}
    return choice(
        r"""A function $f$ of a million variables is a sum of terms. Its Hessian $H$ is positive
        definite. <<problem>>. The condition number $\kappa$ is about <<condition>>. Which is the
        fastest way to solve the Newton equation $Hd = -g$ accurately?""",
        right=right,
        reason=reason,
        wrong={
            **other,
            **dense,
            "Gradient descent with exact line searches.": (
                "Its steps cost as much as those of conjugate gradients, and it needs more of them."
            ),
        },
        values=locals(),
    )


@question(cell="radius-answer", minutes=3, difficulty=1)
def smaller_radius(draw: Draw) -> Instance:
    return true_or_false(
        r"""For a function of several variables, a trust-region method minimizes the model <<MODEL>>
        subject to $\lVert d \rVert \le \delta$. It rejects a step, and tries again with a
        smaller radius $\delta$. Then the new step is always a multiple of the rejected step.""",
        False,
        r"""The radius also changes the direction. For a very small radius, the step points almost
        along $-g$. For a large radius and a positive definite $H$, it is the Newton step
        $-H^{-1} g$, which usually has another direction.""",
    )


@question(cell="gauss-newton", minutes=3, difficulty=2)
def linear_residuals(draw: Draw) -> Instance:
    return true_or_false(
        r"""We fit the curve $x_1 + x_2 t + x_3 \sin t$ to data by least squares. The residuals $R$
        have the Jacobian $J$, whose columns are linearly independent. Then one Gauss-Newton step,
        $J^\top J\, d = -J^\top R$, reaches the best parameters $x$ from any start, even if the
        residuals are large there.""",
        True,
        r"""The curve is linear in the parameters, so the new residuals are exactly $R + Jd$, and
        the step minimizes $\lVert R + Jd \rVert^2$. (Or: the second derivatives of the
        residuals are 0. So $J^\top J$ is the exact Hessian of a quadratic function.)""",
    )


@question(cell="misfit", minutes=4, difficulty=3)
def slow_fit(draw: Draw) -> Instance:
    factor = draw.choice([5, 10, 20])
    return choice(
        r"""We minimize $f = \tfrac12 \lVert R \rVert^2$ over one parameter, where the residuals $R$
        have the Jacobian $J$. Levenberg-Marquardt solves $(1 + \lambda)\, J^\top J\, d = -J^\top R$
        with $\lambda \ge 0$. Near the minimizer, it converges slowly. There we measure
        $J^\top J = <<2 * factor>>$ and $f'' = 2$. What is the best explanation and remedy?""",
        right="The steps are too short, because the model is too curved. Use BFGS.",
        reason=r"""The method uses $J^\top J$ in place of $f''$, and omits the term
        $\sum_i R_i \nabla^2 R_i = <<2 - 2 * factor>>$. So its steps are at least <<factor>>
        times too short. BFGS estimates the whole curvature.""",
        wrong={
            r"The steps are too long, because the model is too flat. Increase $\lambda$.": (
                r"The model has the curvature $J^\top J$, which is larger than $f''$."
            ),
            r"The steps are too short, only because of the damping. Set $\lambda = 0$.": (
                r"With $\lambda = 0$, the steps are still <<factor>> times too short."
            ),
            "The steps are too long, because of the units. Rescale the parameter.": (
                r"A change of units multiplies $J^\top J$ and $f''$ by the same factor."
            ),
        },
        points=2,
        values=locals(),
    )


@question(cell="conjugate", minutes=7, difficulty=2)
def conjugate_is_independent(draw: Draw) -> Instance:
    return proof(
        r"""Let $H$ be a symmetric, positive definite $n \times n$ matrix. The non-zero vectors
        $p_1, \dots, p_n$ are conjugate: $p_i^\top H p_j = 0$ for all $i \ne j$.

        **(a)** Prove that these vectors are linearly independent.

        **(b)** By (a), we can write the solution of $Hd = -g$ as $d = \sum_j c_j p_j$. Find a
        formula for $c_i$ that contains only $g$, $H$ and $p_i$.""",
        (
            1,
            r"""**(a)** Suppose that $\sum_j a_j p_j = 0$. Multiply by $p_i^\top H$. The terms with
            $j \ne i$ are zero, so $a_i\, p_i^\top H p_i = 0$.""",
        ),
        (
            1,
            r"""Since $H$ is positive definite and $p_i \ne 0$, we have $p_i^\top H p_i > 0$. So
            $a_i = 0$ for every $i$.""",
        ),
        (
            2,
            r"""**(b)** Multiply $Hd = -g$ by $p_i^\top$. Again only one term remains:
            $c_i\, p_i^\top H p_i = -p_i^\top g$. So $c_i = -p_i^\top g / (p_i^\top H p_i)$.""",
        ),
    )


@question(cell="levenberg-marquardt", minutes=7, difficulty=3)
def false_decrease(draw: Draw) -> Instance:
    return proof(
        r"""Let $f = \tfrac12 \lVert R \rVert^2$, where the smooth residuals $R$ have the Jacobian
        $J$. Let $g = \nabla f(x) \ne 0$ and $\lambda > 0$, and let $d$ solve $Bd = -g$, with
        $B = J^\top J + \lambda I$. This argument claims that the step $d$ always decreases $f$.

        1. For every $v \ne 0$, we have
           $v^\top B v = \lVert Jv \rVert^2 + \lambda \lVert v \rVert^2 > 0$.
        2. Since $g \ne 0$, also $d \ne 0$. So $g^\top d = -d^\top B d < 0$.
        3. The derivative of $f(x + \alpha d)$ with respect to $\alpha$ is negative at $\alpha = 0$.
        4. Therefore $f(x + d) < f(x)$.

        Find the first false line, and say why it is false. What does the Levenberg-Marquardt method
        do when a step increases $f$?""",
        (1, "Line 4 is false."),
        (
            1,
            r"""A negative derivative shows only that $f(x + \alpha d) < f(x)$ for a small enough
            $\alpha > 0$. The whole step, with $\alpha = 1$, can be too long.""",
        ),
        (1, r"The method rejects the step, and tries again with a larger $\lambda$."),
    )
