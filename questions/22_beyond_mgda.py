"""Questions on PCGrad, UPGrad, uncertainty weighting and GradNorm."""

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

PROJECTION = r"$$y \leftarrow y - \frac{\min(g_s^\top y,\ 0)}{\lVert g_s \rVert^2}\, g_s.$$"
PCGRAD = (
    "For each task $t$, PCGrad starts with the gradient $y = g_t$. For each other task $s$ in "
    f"turn, it sets {PROJECTION} The result is $p_t$, and the direction is $d = \\sum_t p_t$."
)
UPGRAD = (
    r"UPGrad projects each gradient $g_t$ onto the cone $K$ of all $y$ with $g_s^\top y \ge 0$ for "
    "every task $s$. Its direction $d$ is the mean of these projections $p_t$."
)


@question(cell="pcgrad-by-hand", minutes=6, difficulty=1)
def pcgrad_by_hand(draw: Draw) -> Instance:
    g1, g2 = draw.vector(2, -4, 4), draw.vector(2, -6, 6)
    product, n1, n2 = g1 @ g2, g1 @ g1, g2 @ g2
    require(product < 0, n1 != n2, 10 * product % n1 == 0, 10 * product % n2 == 0)
    p1, p2 = g1 - product / n2 * g2, g2 - product / n1 * g1
    d = p1 + p2
    require(d != 0, friendly(p1, p2, denominator=5))
    return calculation(
        r"""<<PCGRAD>> Two tasks have the gradients $g_1 = <<g1>>$ and $g_2 = <<g2>>$. Find $p_1$,
        $p_2$ and $d$.""",
        (
            1,
            r"""The gradients conflict, because $g_1^\top g_2 = <<product>>$. With
            $\lVert g_2 \rVert^2 = <<n2>>$, we get
            $$p_1 = <<g1>> + \tfrac{<<-product>>}{<<n2>>}\,<<g2>> = <<p1>>.$$""",
        ),
        (
            1,
            r"""The second projection uses $g_1$, and not $p_1$. With
            $\lVert g_1 \rVert^2 = <<n1>>$, we get
            $$p_2 = <<g2>> + \tfrac{<<-product>>}{<<n1>>}\,<<g1>> = <<p2>>.$$""",
        ),
        (1, r"So $d = p_1 + p_2 = <<d>>$."),
        answers={"$p_1$": p1, "$p_2$": p2, "$d$": d},
        values=locals(),
    )


@question(cell="upgrad-by-hand", minutes=11, difficulty=3)
def upgrad_by_hand(draw: Draw) -> Instance:
    slope = draw.integer(1, 2)
    edge = exact([slope, 1])
    g1, g2 = exact([draw.integer(2, 10), 0]), draw.integer(1, 6) * exact([-1, slope])
    g3 = exact([draw.integer(2, 9), draw.integer(1, 4)])
    p1, p3 = ((g @ edge) / (edge @ edge) * edge for g in (g1, g3))
    p2 = exact([0, g2[1]])
    d = (p1 + p2 + p3) / 3
    require(g2 @ g3 < 0, friendly(p1, p3, denominator=1), p1 != p3)
    return calculation(
        r"""<<UPGRAD>> Three tasks have the gradients $g_1 = <<g1>>$, $g_2 = <<g2>>$ and
        $g_3 = <<g3>>$. Sketch $K$, and find $p_1$, $p_2$, $p_3$ and $d$.""",
        (
            2,
            r"""The first two tasks require $y_1 \ge 0$ and
            $y_2 \ge <<"y_1" if slope == 1 else "y_1/2">>$. Then neither entry is negative, so the
            third condition also holds. So $K$ lies between the rays along $(0, 1)$ and
            $e = <<edge>>$.""",
        ),
        (1, r"The gradient $g_2$ is to the left of $K$, so its nearest point is $p_2 = <<p2>>$."),
        (
            2,
            r"""The other two gradients are below the ray along $e$. So we project them onto $e$:
            $$p_1 = \tfrac{<<g1 @ edge>>}{<<edge @ edge>>}\, e = <<p1>>, \qquad
            p_3 = \tfrac{<<g3 @ edge>>}{<<edge @ edge>>}\, e = <<p3>>.$$""",
        ),
        (1, r"The mean is $d = \tfrac13\,<<3 * d>> = <<d>>$."),
        answers={"$p_1$": p1, "$p_2$": p2, "$p_3$": p3, "$d$": d},
        values=locals(),
    )


@question(cell="uncertainty-by-hand", minutes=6, difficulty=2)
def uncertainty_step(draw: Draw) -> Instance:
    v = exact(draw.sample(draw.choice([(2, 3), (2, 8), (2, 6), (3, 7), (4, 6), (3, 9)]), 2))
    change = exact(draw.sample([-0.2, -0.1, 0.1, 0.2, 0.5], 2))
    old, losses = v - change, v + 9 * change
    c = 1 / v / sum(1 / v)
    g1, g2 = draw.vector(2, -5, 5), draw.vector(2, -5, 5)
    d = c[0] * g1 + c[1] * g2
    require(losses > 0, g1 != g2, d != 0)
    return calculation(
        r"""Uncertainty weighting keeps a variance $v_t$ for each task $t$. In each step, it first
        sets $v_t \leftarrow v_t + 0.1\,(\ell_t - v_t)$. It then uses weights $c_t$ that are
        proportional to $1/v_t$, and whose sum is 1. Before a step, $v = <<old>>$. The new losses
        are $\ell = <<losses>>$, with the gradients $g_1 = <<g1>>$ and $g_2 = <<g2>>$. Find the new
        $v$, the weights $c$, and the direction $d = c_1 g_1 + c_2 g_2$.""",
        (1, r"The new variances are $v = <<old>> + 0.1\,<<losses - old>> = <<v>>$."),
        (
            1,
            r"""Their reciprocals are $<<frac(1 / v)>>$, with the sum $<<frac(sum(1 / v))>>$. We
            divide by this sum, and get $c = <<c>>$.""",
        ),
        (1, r"So $d = <<c[0]>>\,<<g1>> + <<c[1]>>\,<<g2>> = <<d>>$."),
        answers={"$v$": v, "$c$": c, "$d$": d},
        values=locals(),
    )


@question(cell="gradnorm-by-hand", minutes=8, difficulty=2)
def gradnorm_targets(draw: Draw) -> Instance:
    c1 = draw.number(0.2, 0.25, 0.4, 0.6, 0.75, 0.8)
    c, lengths = exact([c1, 1 - c1]), exact(draw.sample([2, 4, 5, 8, 10, 20], 2))
    first, rho = exact(draw.sample([2, 4, 5, 10], 2)), exact(draw.sample([0.2, 0.4, 0.6, 0.8], 2))
    losses, n = first * rho, c * lengths
    targets = sum(n) * rho / sum(rho)
    ratios = rho / lengths
    settled = ratios / sum(ratios)
    require(n != targets, n[0] != n[1], friendly(n, targets, denominator=5), sum(rho) != 1)
    require(friendly(settled, denominator=10), settled[0] != settled[1])
    return calculation(
        r"""GradNorm gives the weighted norm $n_t = c_t \lVert g_t \rVert$ of task $t$ the target
        $\bar n\, \rho_t/\bar\rho$. Here $\rho_t$ is the present loss divided by the first loss, and
        a bar means the mean over the tasks. Two tasks have the weights $c = <<c>>$, and gradients
        of the lengths <<lengths[0]>> and <<lengths[1]>>. Their losses started at $<<first>>$, and
        they are now $<<losses>>$.

        **(a)** Find the two targets.

        **(b)** Now change the weights, but keep the losses and the gradients fixed. For which
        weights, with the sum 1, does each weighted norm equal its *new* target?""",
        (
            1,
            r"""**(a)** We have $n = <<n>>$ and $\rho = <<rho>>$. Their means are
            $\bar n = <<sum(n) / 2>>$ and $\bar\rho = <<sum(rho) / 2>>$.""",
        ),
        (1, r"So the targets are $<<sum(n) / 2>>\,<<rho>>/<<sum(rho) / 2>> = <<targets>>$."),
        (
            1,
            r"""**(b)** The mean $\bar n$ changes with the weights. But the targets always have the
            ratio $\rho_1/\rho_2$, so we need
            $<<lengths[0]>>\, c_1/(<<lengths[1]>>\, c_2) = <<rho[0]>>/<<rho[1]>>$.""",
        ),
        (1, r"So $c_1/c_2 = <<frac(ratios[0] / ratios[1])>>$, and $c = <<settled>>$."),
        answers={"(a)": targets, "(b)": settled},
        values=locals(),
    )


@question(cell="relative-change", minutes=4, difficulty=1)
def relative_change(draw: Draw) -> Instance:
    b = exact([draw.choice([10, 20]), draw.choice([0.2, 0.4, 0.5]), draw.choice([2, 5, 50])])
    percent = exact(draw.sample([-30, -25, -20, -10, -5, 5, 10, 15, 20, 25, 40, 50], 3))
    E, score = b * (1 + percent / 100), sum(percent) / 3
    require(min(percent) < 0 < max(percent), score != 0, score.denominator == 1)
    require(friendly(E * exact([1, 100, 10]), denominator=1, size=1000))
    return calculation(
        r"""The mean relative change $\Delta_m$ is the mean over the tasks of $(E_t - b_t)/b_t$.
        Here $E_t$ is the *error* of a shared network, and $b_t$ is that of a single-task network.
        Find the three relative changes and $\Delta_m$, in per cent.

        | measure | single-task network | shared network |
        | --- | --- | --- |
        | task 1: images classified correctly | <<100 - b[0]>>% | <<100 - E[0]>>% |
        | task 2: mean squared error | <<b[1]>> | <<E[1]>> |
        | task 3: mean distance from the true position | <<b[2]>> | <<E[2]>> |""",
        (1, r"Task 1 has the errors $b_1 = <<b[0]>>\%$ and $E_1 = <<E[0]>>\%$."),
        (
            1,
            r"""The relative changes are $<<percent[0]>>\%$, $<<percent[1]>>\%$ and
            $<<percent[2]>>\%$. Their mean is $<<score>>\%$.""",
        ),
        answers={"relative changes in per cent": percent, r"$\Delta_m$ in per cent": score},
        values=locals(),
    )


@question(cell="surgery-theorem", minutes=3, difficulty=1)
def long_step(draw: Draw) -> Instance:
    return true_or_false(
        r"""All the losses are convex, and UPGrad uses their exact gradients $g_t$. Suppose that its
        direction $d$ satisfies $g_t^\top d > 0$ for every task. Then the step from $x$ to
        $x - \alpha d$ decreases every loss, for every $\alpha > 0$.""",
        False,
        r"""The product $g_t^\top d$ describes the change only to first order. A long step can pass
        the minimizer of a loss, and increase that loss. (For $\ell(x) = x^2/2$ and $d = x$, this
        happens when $\alpha > 2$.)""",
    )


@question(cell="uncertainty-theorem", minutes=3, difficulty=2)
def important_task(draw: Draw) -> Instance:
    factor = draw.choice([5, 10, 100])
    return true_or_false(
        r"""Uncertainty weighting minimizes $\sum_t (\ell_t(x)/v_t + \ln v_t)$. The losses are
        positive, and the variances $v_t$ always have their best values for the present $x$. If we
        multiply $\ell_1$ by <<factor>>, then the gradient with respect to $x$ stays the same.""",
        True,
        r"""The best variance is $v_t = \ell_t$, so the gradient is $\sum_t \nabla\ell_t/\ell_t$.
        The factor <<factor>> cancels in the first fraction.""",
        values=locals(),
    )


@question(cell="advice", minutes=3, difficulty=2)
def choose_a_method(draw: Draw) -> Instance:
    upgrad, uncertainty, fixed, equal = (
        "UPGrad, with exact gradients and a small learning rate.",
        "Uncertainty weighting, with moving averages of the losses.",
        "Fixed weights, each of them tuned on the validation set.",
        "Equal weights, with a carefully tuned learning rate.",
    )
    problem, right, reason, wrong = draw.choice(
        [
            (
                """A network has twelve tasks. Their gradients have similar lengths, but most pairs
                have a negative cosine. No training loss may increase.""",
                upgrad,
                "Only UPGrad gives a direction that harms no task, to first order.",
                {
                    uncertainty: "It corrects different sizes, but its steps can harm a task.",
                    fixed: "As the gradients change, a fixed weighted sum can harm a task.",
                    equal: "The mean can harm a task, however short the step is.",
                },
            ),
            (
                """A network has twelve tasks in different units. The lengths of their gradients
                differ by factors of up to 1,000, and the cosines are near 0. Every loss stays well
                above zero. All tasks should be learned, and there is time for only a few runs.""",
                uncertainty,
                "Its direction does not depend on the units, and no weight must be tuned.",
                {
                    upgrad: "Without conflicts, its direction is close to the mean gradient.",
                    fixed: "Eleven ratios cannot be tuned in a few runs.",
                    equal: "The tasks with short gradients would be almost ignored.",
                },
            ),
            (
                """A network has two tasks. One gradient is usually 100 times longer than the other,
                and their cosine is near 0. One training loss comes very close to zero, long before
                the other task is learned. Both tasks matter, and there is time for many runs.""",
                fixed,
                "There is only one ratio to tune, and a loss near zero does not change it.",
                {
                    upgrad: "Without conflicts, its direction is close to the mean gradient.",
                    uncertainty: "The loss near zero would take almost all the weight.",
                    equal: "The task with the short gradient would be almost ignored.",
                },
            ),
        ]
    )
    return choice(f"{problem} Which method is best?", right=right, reason=reason, wrong=wrong)


@question(cell="relative-change", minutes=5, difficulty=2)
def read_the_weights(draw: Draw) -> Instance:
    uncertainty, level, slow = draw.sample("ABC", 3)
    fast = draw.choice([1, 2])

    def figure(left, right):
        """Two losses, one falling faster. Of three weights, one rises, one falls and one stays."""
        steps = np.arange(201)
        losses = np.array([0.1 + 0.9 * np.exp(-steps / 40), 0.5 + 0.5 * np.exp(-steps / 80)])
        losses = losses if fast == 1 else losses[::-1]
        for task, style in enumerate(("-", "--")):
            left.plot(steps, losses[task], style, label=f"task {task + 1}")
        # With gradients of equal lengths, each weight is proportional to a power of its loss.
        powers = {uncertainty: -1, level: 0, slow: 1}
        for name, style in zip("ABC", ("o-", "s-", "^-"), strict=True):
            weights = losses ** powers[name]
            right.plot(steps, weights[0] / weights.sum(axis=0), style, markevery=40, label=name)
        left.set(xlabel="step", ylabel="loss", ylim=(0, 1.05))
        right.set(xlabel="step", ylabel="weight $c_1$ of task 1", ylim=(0, 1.2))
        right.set_yticks([0, 0.5, 1])
        left.legend()
        right.legend(ncols=3, loc="upper center", columnspacing=1)

    return short_answer(
        r"""The left panel shows the losses of two tasks. Their gradients always have equal lengths.
        The right panel shows the settled weight $c_1$ that the methods A, B and C give for these
        losses, with $c_1 + c_2 = 1$. They are, in some order: uncertainty weighting, GradNorm with
        the asymmetry $\gamma = 0$, and GradNorm with $\gamma = 1$. Name each, with a reason.""",
        (
            1,
            """Method <<uncertainty>> is uncertainty weighting. It gives the larger weight to the
            smaller loss, which is that of task <<fast>>.""",
        ),
        (
            1,
            r"""Method <<slow>> is GradNorm with $\gamma = 1$. It gives the larger weight to the
            task whose loss has decreased least, which is task <<3 - fast>>.""",
        ),
        (
            1,
            r"""Method <<level>> is GradNorm with $\gamma = 0$. It makes the weighted norms equal,
            and the gradients already have equal lengths.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="pcgrad", minutes=8, difficulty=2)
def two_tasks(draw: Draw) -> Instance:
    factor = draw.choice([3, 4, 5, 10])
    return proof(
        r"""Two gradients satisfy $g_1^\top g_2 < 0$. PCGrad then has the direction $d = p_1 + p_2$,
        where
        $$p_1 = g_1 - \frac{g_1^\top g_2}{\lVert g_2 \rVert^2}\, g_2, \qquad
        p_2 = g_2 - \frac{g_1^\top g_2}{\lVert g_1 \rVert^2}\, g_1.$$
        Let $\varphi$ be the angle between the gradients, and let it be below 180 degrees.

        **(a)** Prove that $g_1^\top d = \lVert g_1 \rVert^2 \sin^2\varphi$.

        **(b)** Let $g_2$ be <<factor>> times as long as $g_1$. Which loss decreases more in a
        short step along $-d$, and by which factor?""",
        (1, r"**(a)** We have $g_1^\top p_2 = g_1^\top g_2 - g_1^\top g_2 = 0$."),
        (
            1,
            r"""Therefore
            $g_1^\top d = g_1^\top p_1 = \lVert g_1 \rVert^2
            - (g_1^\top g_2)^2/\lVert g_2 \rVert^2$.""",
        ),
        (
            1,
            r"""Insert $g_1^\top g_2 = \lVert g_1 \rVert\, \lVert g_2 \rVert \cos\varphi$. We get
            $\lVert g_1 \rVert^2 (1 - \cos^2\varphi) = \lVert g_1 \rVert^2 \sin^2\varphi$.""",
        ),
        (
            1,
            r"""**(b)** In the same way, $g_2^\top d = \lVert g_2 \rVert^2 \sin^2\varphi$. A short
            step decreases loss $t$ in proportion to $g_t^\top d$. So loss 2 decreases about
            $<<factor>>^2 = <<factor**2>>$ times as much as loss 1.""",
        ),
        values=locals(),
    )


@question(cell="three-by-hand", minutes=6, difficulty=3)
def false_many_tasks(draw: Draw) -> Instance:
    return proof(
        r"""<<PCGRAD>> Let no gradient be zero. This argument claims that, for any number of tasks,
        $g_s^\top d \ge 0$ for every task $s$.

        1. Directly after the update for task $s$, we have $g_s^\top y \ge 0$.
        2. Every task $s \ne t$ has one update, so the result satisfies $g_s^\top p_t \ge 0$ for all
           $s \ne t$.
        3. Also $g_t^\top p_t \ge 0$, because $y$ starts at $g_t$.
        4. So $g_s^\top d$ is a sum of non-negative numbers.

        Find the first false line, and say why it is false. Then fix $t$, and say for which of the
        other tasks $s$ the inequality $g_s^\top p_t \ge 0$ is certain to hold.""",
        (1, "Line 2 is the first false line."),
        (
            1,
            r"""A later update adds a positive multiple of another gradient $g_r$. If
            $g_s^\top g_r < 0$, this can make $g_s^\top y$ negative again.""",
        ),
        (
            1,
            "It always holds for the task whose update is last, because $y$ does not change again.",
        ),
    )
