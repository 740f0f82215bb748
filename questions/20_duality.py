"""Questions on duality and interior-point methods."""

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

# A paper holds any selection of the questions, so each one states the definitions that it uses.
DUAL = r"$q(\lambda) = \inf_x \big(f(x) + \sum_j \lambda_j c_j(x)\big)$"
BARRIER = r"$\phi(x) = f(x) - \tau \sum_j \ln s_j$"
SVM = r"$\tfrac12 \lVert w \rVert^2 + C \sum_i \max(0,\ 1 - M_i)$"


@question(cell="dual-by-hand", minutes=7, difficulty=1)
def dual_function(draw: Draw) -> Instance:
    a, best = draw.vector(2, -4, 4), draw.number(0.5, 2, 3, 4)
    square = a @ a
    b, x = best * square, best * a
    value = b * best / 2
    require(abs(a[0]) != abs(a[1]), b <= 60)
    return calculation(
        r"""Minimize $f(x) = \tfrac12 \lVert x \rVert^2$ subject to $a^\top x \ge <<b>>$, where
        $a = <<a>>$. For constraints $c_j(x) \le 0$, the dual function is <<DUAL>>.

        Derive $q(\lambda)$. Find the $\lambda^\star \ge 0$ that maximizes it, the value
        $q(\lambda^\star)$, and the point $x^\star$ that minimizes the Lagrangian for this
        multiplier.""",
        (
            1,
            r"""The constraint is $c(x) = <<b>> - a^\top x \le 0$. The Lagrangian
            $\tfrac12 \lVert x \rVert^2 + \lambda\,(<<b>> - a^\top x)$ has the gradient
            $x - \lambda a$, so it is smallest at $x = \lambda a$.""",
        ),
        (
            1,
            r"""We put in this $x$, and use $\lVert a \rVert^2 = <<square>>$:
            $$q(\lambda) = <<b>>\lambda - \tfrac12 \lVert a \rVert^2 \lambda^2
            = <<b>>\lambda - <<square / 2>>\lambda^2.$$""",
        ),
        (
            1,
            r"""The derivative $<<b>> - <<square>>\lambda$ is zero at $\lambda^\star = <<best>>$.
            So $q(\lambda^\star) = <<value>>$, and $x^\star = \lambda^\star a = <<x>>$.""",
        ),
        answers={r"$\lambda^\star$": best, r"$q(\lambda^\star)$": value, r"$x^\star$": x},
        values=locals(),
    )


@question(cell="lp-dual-by-hand", minutes=9, difficulty=2)
def shadow_prices(draw: Draw) -> Instance:
    G, x, lam = draw.matrix(3, 2, 1, 4), draw.vector(2, 2, 5), draw.vector(3, 1, 4) / 2
    i, j, idle = draw.sample(range(3), 3)
    slack = 0 * lam
    lam[idle], slack[idle] = slack[idle], draw.integer(2, 4)
    h, p, u = G @ x + slack, -lam @ G, draw.number(0.1, 0.2)
    determinant = G[i, 0] * G[j, 1] - G[i, 1] * G[j, 0]
    require(determinant != 0, lam[i] not in (1, lam[j]), len({tuple(row) for row in G}) == 3)
    # After the change, the same two constraints are still the active ones.
    moved = x + u * np.array([G[j, 1], -G[j, 0]]) / determinant
    require(G[idle] @ moved < h[idle], friendly(p, denominator=1))
    new = p @ x - lam[i] * u
    one, two = sorted([i, j])
    return calculation(
        r"""We minimize $p^\top x$ subject to the three constraints $Gx \le h$, where
        $$p = <<column(p)>>, \qquad G = <<G>>, \qquad h = <<column(h)>>.$$
        The minimizer is $x^\star = <<x>>$. The dual problem is to maximize $-h^\top \lambda$
        subject to $p + G^\top \lambda = 0$ and $\lambda \ge 0$.

        **(a)** Find the solution $\lambda$ of the dual problem.

        **(b)** We increase $h_<<i + 1>>$ by $<<u>>$, and the same constraints stay active.
        Find the new minimum.""",
        (
            1,
            r"""**(a)** We have $Gx^\star = <<G @ x>>$, so constraint <<idle + 1>> is not active.
            By complementary slackness, $\lambda_<<idle + 1>> = 0$.""",
        ),
        (
            2,
            r"""The equation $G^\top \lambda = -p$ becomes
            $$\lambda_<<one + 1>> <<column(G[one])>> + \lambda_<<two + 1>> <<column(G[two])>>
            = <<column(-p)>>.$$
            Its solution gives $\lambda = <<lam>>$.""",
        ),
        (
            1,
            r"""**(b)** The old minimum is $p^\top x^\star = <<p @ x>>$. It decreases at the rate
            $\lambda_<<i + 1>>$, so the new minimum is
            $<<p @ x>> - <<lam[i]>> \cdot <<u>> = <<new>>$.""",
        ),
        answers={r"$\lambda$": lam, "the new minimum": new},
        values=locals(),
    )


@question(cell="svm-dual", minutes=10, difficulty=2)
def svm_bounds(draw: Draw) -> Instance:
    Z, y, b = draw.matrix(3, 2, -3, 3), exact([1, 1, -1]), draw.number(-1, -0.5, 0.5, 1)
    a = exact(draw.choice([(0.25, 0.25, 0.5), (0.5, 0.5, 1), (0.25, 0.5, 0.75), (0.5, 0.25, 0.75)]))
    C = draw.number(2, 3, 4)
    w = (a * y) @ Z
    margins = y * (Z @ w + b)
    hinges = np.maximum(1 - margins, 0 * margins)
    lower, upper = sum(a) - w @ w / 2, w @ w / 2 + C * sum(hinges)
    require(w != 0, margins != 1, 0 < sum(margins < 1) < 3, lower > 0, friendly(w, denominator=2))
    require(margins != 0, margins >= -2, len({tuple(z) for z in Z}) == 3)
    return calculation(
        r"""A support vector machine minimizes <<SVM>> over $w$ and $b$, with the margins
        $M_i = y_i\,(w^\top z_i + b)$. Its dual problem is to maximize
        $\sum_i a_i - \tfrac12 \lVert \sum_i a_i y_i z_i \rVert^2$ subject to $0 \le a_i \le C$ and
        $\sum_i a_i y_i = 0$.

        Let $C = <<C>>$. The samples are $z_1 = <<Z[0]>>$, $z_2 = <<Z[1]>>$ and $z_3 = <<Z[2]>>$,
        with the labels $y = <<y>>$. A solver stops early, with the feasible multipliers
        $a = <<a>>$, with $w = \sum_i a_i y_i z_i$ and with $b = <<b>>$.

        Find $w$. Then find the lower bound on the minimum that $a$ gives, and the upper bound that
        $w$ and $b$ give.""",
        (1, r"$w = <<a[0]>>\,<<Z[0]>> + <<a[1]>>\,<<Z[1]>> - <<a[2]>>\,<<Z[2]>> = <<w>>$."),
        (
            1,
            r"""The dual objective is a lower bound. Since $\lVert w \rVert^2 = <<w @ w>>$, it
            equals $<<sum(a)>> - <<w @ w / 2>> = <<lower>>$.""",
        ),
        (1, r"The margins are $<<margins>>$, so the hinge losses are $<<hinges>>$."),
        (
            1,
            r"""The primal objective is an upper bound. It equals
            $<<w @ w / 2>> + <<C>> \cdot <<sum(hinges)>> = <<upper>>$.""",
        ),
        answers={"$w$": w, "the lower bound": lower, "the upper bound": upper},
        values=locals(),
    )


@question(cell="barrier-by-hand", minutes=7, difficulty=1)
def central_point(draw: Draw) -> Instance:
    bound, distance, s = draw.integer(1, 6), draw.integer(1, 5), draw.integer(2, 4)
    centre, x, lam = bound + distance, bound - s, distance + s
    tau, error = lam * s, (lam**2 - distance**2) / 2
    require(x != 0, x != s)
    return calculation(
        r"""Minimize $f(x) = \tfrac12 (x - <<centre>>)^2$ subject to $x \le <<bound>>$. The barrier
        method minimizes $\phi(x) = f(x) - \tau \ln s$, where $s = <<bound>> - x$ is the slack.

        For $\tau = <<tau>>$, find the minimizer $x$ of $\phi$, and the multiplier
        $\lambda = \tau/s$ there. Then find the error $f(x) - f^\star$, where $f^\star$ is the
        minimum of the problem with the constraint.""",
        (
            1,
            r"""We set $\phi'(x) = x - <<centre>> + \tau/s = 0$. We put in $x = <<bound>> - s$,
            and multiply by $-s$. This gives $s\,(s + <<distance>>) = <<tau>>$.""",
        ),
        (
            1,
            r"""The roots are $s = <<s>>$ and $s = <<-lam>>$, and the slack must be positive.
            So $x = <<x>>$, and $\lambda = <<tau>>/<<s>> = <<lam>>$.""",
        ),
        (
            1,
            r"""The best feasible point is $x^\star = <<bound>>$. So the error is
            $<<lam**2 / 2>> - <<distance**2 / 2>> = <<error>>$.""",
        ),
        answers={"$x$": x, r"$\lambda$": lam, r"$f(x) - f^\star$": error},
        values=locals(),
    )


@question(cell="primal-dual-by-hand", minutes=11, difficulty=3)
def primal_dual_step(draw: Draw) -> Instance:
    s, lam = draw.number(1, 2, 4, 5), draw.number(1, 2, 4, 5, 10)
    centre, h, x = draw.integer(1, 9), draw.integer(1, 6), draw.integer(-6, 9)
    tau = lam * s / 10
    r1, r2, r3 = x - centre + lam, x + s - h, lam * s - tau
    dx = (r3 - lam * r2 - s * r1) / (lam + s)
    ds, dlam = -r2 - dx, -r1 - dx
    decrease = max(-ds / s, -dlam / lam)
    require(r1 != 0, r2 != 0, r1 != r2, s != lam, dx != 0, ds != 0, dlam != 0, decrease > 1)
    alpha = exact(0.99) / decrease
    require(10 % dx.denominator == 0, 1000 % alpha.denominator == 0)
    name, value, change = ("s", s, ds) if -ds / s == decrease else (r"\lambda", lam, dlam)
    return calculation(
        r"""Minimize $f(x) = \tfrac12 (x - <<centre>>)^2$ subject to $x \le <<h>>$. The primal-dual
        interior-point method takes one Newton step $(dx, ds, d\lambda)$ on the three equations
        $$f'(x) + \lambda = 0, \qquad x + s - <<h>> = 0, \qquad \lambda s - \tau = 0.$$
        Its step size is the largest $\alpha \le 1$ for which neither $s$ nor $\lambda$ decreases by
        more than 99%.

        Take $x = <<x>>$, $s = <<s>>$, $\lambda = <<lam>>$ and $\tau = <<tau>>$. Find $dx$, $ds$,
        $d\lambda$ and $\alpha$.""",
        (1, r"The three left sides have the values $<<r1>>$, $<<r2>>$ and $<<r3>>$."),
        (
            1,
            r"""The product $\lambda s$ changes by about $\lambda\, ds + s\, d\lambda$. So Newton's
            equations are
            $$dx + d\lambda = <<-r1>>, \qquad dx + ds = <<-r2>>, \qquad
            <<lam>> \cdot ds + <<s>> \cdot d\lambda = <<-r3>>.$$""",
        ),
        (
            2,
            r"""We put $d\lambda = <<-r1>> - dx$ and $ds = <<-r2>> - dx$ into the third equation.
            This gives $<<lam + s>>\, dx = <<(lam + s) * dx>>$. So $dx = <<dx>>$, $ds = <<ds>>$ and
            $d\lambda = <<dlam>>$.""",
        ),
        (
            1,
            r"""A full step would make $<<name>>$ negative. It may decrease by 99% of $<<value>>$,
            so $\alpha = <<exact(0.99) * value>>/<<-change>> = <<alpha>>$.""",
        ),
        answers={"$dx$": dx, "$ds$": ds, r"$d\lambda$": dlam, r"$\alpha$": alpha},
        values=locals(),
    )


@question(cell="svm-result", minutes=3, difficulty=1)
def flat_curve(draw: Draw) -> Instance:
    return true_or_false(
        """The subgradient method runs on a convex function, with a decreasing learning rate. In the
        last 1,000 steps, the objective has changed by less than $10^{-6}$. This proves that the
        objective is close to its minimum.""",
        False,
        """The learning rate may have become so small that the iterates hardly move, although they
        are far from a minimizer. A proof of accuracy needs a lower bound on the minimum. (The first
        sentence is enough for the point.)""",
    )


@question(cell="svm-result", minutes=4, difficulty=3)
def remove_a_sample(draw: Draw) -> Instance:
    margin = draw.number(1.2, 1.5, 3)
    return true_or_false(
        r"""A support vector machine minimizes <<SVM>>, where $M_i = y_i\,(w^\top z_i + b)$ is the
        margin of sample $i$. At a minimizer $(w, b)$, one sample has the margin <<margin>>. If we
        remove this sample from the data, then $(w, b)$ is still a minimizer.""",
        True,
        """The margin is above 1, so the multiplier of this sample is 0. Without the sample, the
        primal and the dual objective keep their values, so the duality gap is still zero. (Another
        correct reason: the objective does not change near $(w, b)$, and a local minimizer of a
        convex function is global.)""",
        values=locals(),
    )


@question(cell="too-large", minutes=3, difficulty=1)
def choose_a_method(draw: Draw) -> Instance:
    interior, stochastic = "A primal-dual interior-point method.", "Stochastic gradient descent."
    projected = "Projected gradient descent."
    newton = "Newton's method with a backtracking line search."
    problem, right, reason, wrong = draw.choice(
        [
            (
                """A convex quadratic function of 300 variables has 900 general linear inequality
                constraints, and many of them are active at the minimizer. We need the minimum to
                eight digits, and the multipliers.""",
                interior,
                "The linear systems are small, and a few dozen steps give both results accurately.",
                {
                    projected: "Each projection is itself a problem as hard as ours.",
                    newton: "It ignores the constraints.",
                    stochastic: "It ignores the constraints, and gives no multipliers.",
                },
            ),
            (
                """A smooth, well-conditioned convex function has 500,000 variables and a dense
                Hessian. Its gradient is cheap. Each variable must lie between 0 and 1, and many of
                these constraints are active at the minimizer.""",
                projected,
                "The projection only clips each entry, so each step is cheap.",
                {
                    interior: "Its dense matrix would need about 2,000 gigabytes.",
                    newton: "It ignores the constraints, and its matrix is too large.",
                    stochastic: "It ignores the constraints, and exact gradients are cheap here.",
                },
            ),
        ]
    )
    return choice(f"{problem} Which method is best?", right=right, reason=reason, wrong=wrong)


@question(cell="path-answer", minutes=6, difficulty=2)
def read_the_slacks(draw: Draw) -> Instance:
    weak, strong, idle = draw.sample("ABC", 3)
    small, large = draw.choice([(1, 100), (1, 10), (10, 100)])

    def figure(ax):
        """Three slacks against τ, on logarithmic axes: one is flat, and two have the slope 1."""
        # Minimize −small x₁ − large x₂ subject to x₁ ≤ 1, x₂ ≤ 1 and x₁ + x₂ ≥ 1.
        tau = np.geomspace(1e-3, 0.3, 40)
        slacks = {idle: 1}
        for _ in range(50):
            slacks[weak] = tau / (small + tau / slacks[idle])
            slacks[strong] = tau / (large + tau / slacks[idle])
            slacks[idle] = 1 - slacks[weak] - slacks[strong]
        for name in "ABC":
            ax.loglog(tau, slacks[name], label=name)
        ax.set(xlabel="barrier parameter τ", ylabel="slack", xlim=(1e-3, 0.3), ylim=(1e-5, 3))
        ax.set_yticks(10.0 ** np.arange(-5, 1))
        ax.grid(color="0.85")
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    return short_answer(
        r"""A linear program has three constraints A, B and C, of the form $c_j(x) \le 0$. The
        figure shows their slacks $s_j = -c_j(x)$ at the minimizer of <<BARRIER>>, for each $\tau$.
        The multipliers at such a point are $\lambda_j = \tau/s_j$.

        **(a)** Which constraints are active at the solution of the linear program? Give a reason.

        **(b)** Estimate the optimal multiplier of each constraint, as 0 or as a power of 10.""",
        (
            1,
            r"""**(a)** Constraints <<min(weak, strong)>> and <<max(weak, strong)>> are active,
            because their slacks approach 0 with $\tau$. The slack of <<idle>> stays near 1.""",
        ),
        (1, r"**(b)** For <<idle>>, the ratio $\tau/s_j$ approaches 0, so the multiplier is 0."),
        (
            1,
            r"""For the other two constraints, $\tau/s_j$ is almost constant. At $\tau = 0.001$, it
            is about <<small>> for <<weak>>, and about <<large>> for <<strong>>.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="central-path", minutes=9, difficulty=2)
def gap_on_the_path(draw: Draw) -> Instance:
    return proof(
        r"""Let $f$ and $c_1, \dots, c_m$ be convex and differentiable, and let $f^\star$ be the
        minimum of $f$ subject to $c_j(x) \le 0$ for all $j$. A program gives each constraint its
        own barrier parameter $\tau_j > 0$. Among the points with all $c_j(x) < 0$, it finds a
        minimizer $\bar x$ of
        $$\phi(x) = f(x) - \sum_j \tau_j \ln\big(-c_j(x)\big).$$
        Find a bound on $f(\bar x) - f^\star$ that depends only on the $\tau_j$, and prove it.

        You may use weak duality: for every $\lambda \ge 0$, the dual function <<DUAL>> is at most
        $f^\star$.""",
        (
            1,
            r"""Let $s_j = -c_j(\bar x)$. The gradient of $\phi$ is zero at $\bar x$, so
            $\nabla f(\bar x) + \sum_j (\tau_j/s_j)\, \nabla c_j(\bar x) = 0$.""",
        ),
        (
            1,
            r"""Choose $\lambda_j = \tau_j/s_j > 0$. Then the gradient of the Lagrangian
            $f + \sum_j \lambda_j c_j$ is zero at $\bar x$.""",
        ),
        (
            1,
            r"""The Lagrangian is convex, because $f$ and the $c_j$ are convex and $\lambda_j > 0$.
            So $\bar x$ is its global minimizer.""",
        ),
        (
            1,
            r"""Each product $\lambda_j c_j(\bar x)$ equals $-\tau_j$, so
            $q(\lambda) = f(\bar x) - \sum_j \tau_j$. Since $q(\lambda) \le f^\star$, we get
            $f(\bar x) - f^\star \le \sum_j \tau_j$.""",
        ),
    )


@question(cell="weak-duality", minutes=6, difficulty=3)
def false_certificate(draw: Draw) -> Instance:
    return proof(
        r"""We minimize a differentiable function $f$ subject to a linear constraint $c(x) \le 0$,
        and $f^\star$ is the minimum. We fix $\lambda \ge 0$, and run gradient descent on
        $\mathcal L(x) = f(x) + \lambda\, c(x)$. It converges to a local minimizer $\bar x$. This
        argument claims that $\mathcal L(\bar x)$ is a lower bound on $f^\star$, for every such $f$.

        1. Every feasible $x$ has $\lambda\, c(x) \le 0$, so $\mathcal L(x) \le f(x)$.
        2. So the number $q = \inf_x \mathcal L(x)$ satisfies $q \le f^\star$.
        3. The gradient of $\mathcal L$ is zero at $\bar x$, so $\mathcal L(\bar x) = q$.
        4. Therefore $\mathcal L(\bar x) \le f^\star$.

        Find the first false line, and say why it is false. Then give a condition on $f$ under which
        the argument is correct.""",
        (1, "Line 3 is false."),
        (
            1,
            r"""The infimum is taken over all $x$. A local minimizer need not be a global minimizer,
            so $\mathcal L(\bar x)$ can be larger than $q$.""",
        ),
        (1, r"If $f$ is convex, so is $\mathcal L$. Then every local minimizer is global."),
    )
