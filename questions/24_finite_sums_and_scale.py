"""Questions on variance reduction: SVRG and SAGA."""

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
SUM = r"$f(x) = \frac1N \sum_i f_i(x)$"
SVRG = r"$g = \nabla f_i(x) - \nabla f_i(s) + \nabla f(s)$"
SAGA = r"$g = \nabla f_i(x) - t_i + \bar t$"
THREE = r"""The function $f$ is the mean of three losses $f_i(x) = \tfrac12 h_i\,(x - c_i)^2$ of one
variable"""


def three_losses(draw: Draw):
    """Different curvatures h, and different minimizers c."""
    return exact(draw.sample(range(1, 6), 3)), exact(draw.sample([-3, -2, -1, 1, 2, 3, 4], 3))


@question(cell="svrg-by-hand", minutes=7, difficulty=1)
def svrg_steps(draw: Draw) -> Instance:
    (h, c), s, alpha = three_losses(draw), draw.integer(-5, 5), draw.number(0.1, 0.2, 0.25)
    i, j = draw.sample(range(3), 2)
    at_s = h * (s - c)
    full = sum(at_s) / 3
    x1 = s - alpha * full
    fresh = h[j] * (x1 - c[j])
    g = fresh - at_s[j] + full
    x2 = x1 - alpha * g
    # The second estimate differs from the full gradient.
    require(at_s != 0, at_s != full, full != 0, fresh != 0, g != 0, 3 * h[j] != sum(h))
    require(friendly(full, denominator=1), friendly(x1, x2, denominator=10))
    return calculation(
        r"""<<THREE>>, with $h = <<h>>$ and $c = <<c>>$. With the snapshot $s$, a step of SVRG draws
        a sample $i$, computes <<SVRG>>, and sets $x \leftarrow x - \alpha g$.

        Take $x_0 = s = <<s>>$ and $\alpha = <<alpha>>$. The first step draws sample <<i + 1>>, and
        the second draws sample <<j + 1>>, with the same snapshot. Find $x_1$ and $x_2$.""",
        (
            1,
            r"""The gradients are $\nabla f_i(x) = h_i\,(x - c_i)$. At the snapshot they are
            $<<at_s>>$, with the mean $\nabla f(s) = <<full>>$.""",
        ),
        (
            1,
            r"""Since $x_0 = s$, the first two terms of $g$ cancel. So $g = <<full>>$, and
            $x_1 = <<s>> - <<alpha>> \cdot <<full>> = <<x1>>$.""",
        ),
        (
            1,
            r"""Sample <<j + 1>> has the gradient $<<fresh>>$ at $x_1$. So
            $g = <<fresh>> - <<at_s[j]>> + <<full>> = <<g>>$, and
            $x_2 = <<x1>> - <<alpha>> \cdot <<g>> = <<x2>>$.""",
        ),
        answers={"$x_1$": x1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="saga-by-hand", minutes=8, difficulty=2)
def saga_steps(draw: Draw) -> Instance:
    (h, c), x0, alpha = three_losses(draw), draw.integer(-4, 4), draw.number(0.1, 0.2, 0.25)
    table, (i, j) = draw.vector(3, -9, 9), draw.sample(range(3), 2)
    mean0, fresh1 = sum(table) / 3, h[i] * (x0 - c[i])
    g1 = fresh1 - table[i] + mean0
    x1, mean1 = x0 - alpha * g1, mean0 + (fresh1 - table[i]) / 3
    fresh2 = h[j] * (x1 - c[j])
    g2 = fresh2 - table[j] + mean1
    x2 = x1 - alpha * g2
    require(np.array([mean0, mean1, fresh1, fresh2, g1, g2]) != 0, mean0 != mean1)
    require(table[i] != mean0, table[j] != mean1)
    require(friendly(mean0, mean1, denominator=1), friendly(x1, x2, denominator=10))
    return calculation(
        r"""<<THREE>>, with $h = <<h>>$ and $c = <<c>>$. SAGA keeps a table $t$ with the mean
        $\bar t$. A step draws a sample $i$, and computes <<SAGA>>. Then it replaces $t_i$ by this
        $\nabla f_i(x)$, and finally it sets $x \leftarrow x - \alpha g$.

        Take $x_0 = <<x0>>$, $t = <<table>>$ and $\alpha = <<alpha>>$. The first step draws sample
        <<i + 1>>, and the second draws sample <<j + 1>>. Find $x_1$, the mean $\bar t$ after the
        first step, and $x_2$.""",
        (
            1,
            r"""The table has the mean $<<mean0>>$, and $\nabla f_<<i + 1>>(x_0) = <<fresh1>>$. So
            $g = <<fresh1>> - <<table[i]>> + <<mean0>> = <<g1>>$, and
            $x_1 = <<x0>> - <<alpha>> \cdot <<g1>> = <<x1>>$.""",
        ),
        (
            1,
            r"""The entry $t_<<i + 1>>$ becomes $<<fresh1>>$. So the new mean is
            $\bar t = <<mean0>> + (<<fresh1>> - <<table[i]>>)/3 = <<mean1>>$.""",
        ),
        (
            1,
            r"""Next, $\nabla f_<<j + 1>>(x_1) = <<fresh2>>$. So
            $g = <<fresh2>> - <<table[j]>> + <<mean1>> = <<g2>>$, and
            $x_2 = <<x1>> - <<alpha>> \cdot <<g2>> = <<x2>>$.""",
        ),
        answers={"$x_1$": x1, r"$\bar t$": mean1, "$x_2$": x2},
        values=locals(),
    )


@question(cell="vanishing-noise", minutes=8, difficulty=2)
def two_variances(draw: Draw) -> Instance:
    (h, c), x = three_losses(draw), draw.integer(-4, 4)
    s = x + draw.number(-3, 3)  # Any nearer snapshot gives SVRG a variance in thirds or ninths.
    at_x, at_s = h * (x - c), h * (s - c)
    full, estimates = sum(at_x) / 3, at_x - at_s + sum(at_s) / 3
    sgd, svrg = sum((at_x - full) ** 2) / 3, sum((estimates - full) ** 2) / 3
    require(full != 0, svrg < sgd, friendly(at_x, at_s, full, estimates, denominator=1, size=15))
    require(sgd.denominator == 1, svrg.denominator == 1)
    return calculation(
        r"""<<THREE>>, with $h = <<h>>$ and $c = <<c>>$. Each sample $i$ is drawn with the
        probability $1/3$. SGD estimates the gradient by $g = \nabla f_i(x)$. SVRG uses <<SVRG>>.

        Take $x = <<x>>$ and the snapshot $s = <<s>>$. For each method, find the mean squared error
        $\mathbb{E}\,(g - \nabla f(x))^2$.""",
        (1, r"At $x$, the three gradients are $<<at_x>>$, so $\nabla f(x) = <<full>>$."),
        (
            1,
            r"The errors of SGD are $<<at_x - full>>$. The mean of their squares is $<<sgd>>$.",
        ),
        (
            1,
            r"""At $s$, the gradients are $<<at_s>>$, with the mean $<<sum(at_s) / 3>>$. So the
            three possible estimates of SVRG are $<<estimates>>$.""",
        ),
        (
            1,
            r"Their errors are $<<estimates - full>>$. The mean of the squares is $<<svrg>>$.",
        ),
        answers={"SGD": sgd, "SVRG": svrg},
        values=locals(),
    )


@question(cell="work-by-hand", minutes=9, difficulty=3)
def length_of_the_loop(draw: Draw) -> Instance:
    parts, q = draw.number(6, 8, 12, 18, 22), draw.number(0.25, 0.5, 0.6, 0.75)
    L, kappa = draw.number(1, 2, 5, 10), draw.number(100, 200, 500, 1000)
    N = draw.number(10_000, 20_000, 50_000)
    mu, alpha = L / kappa, 1 / (parts * L)
    rest = 1 - 2 * L * alpha
    second = 2 * L * alpha / rest
    require(second < q)
    top = 1 / (mu * alpha * rest)
    m = top / (q - second)
    epochs = (N + 2 * m) / N
    require(m % 100 == 0, top % 5 == 0, friendly(epochs, denominator=50, size=20))
    return calculation(
        r"""A function $f$ is the mean of $N = <<N>>$ convex, $L$-smooth losses, and is
        $\mu$-strongly convex. An outer iteration of SVRG computes the full gradient at the snapshot
        $s$, and makes $m$ steps with <<SVRG>>. Each step computes both gradients of sample $i$.
        One outer iteration multiplies the expected gap by at most
        $$q = \frac{1}{\mu\alpha m\,(1 - 2L\alpha)} + \frac{2L\alpha}{1 - 2L\alpha}.$$
        Let $L = <<L>>$, $\mu = <<mu>>$ and $\alpha = <<frac(alpha)>>$. Find the smallest $m$ that
        gives $q \le <<q>>$. With this $m$, how many epochs does one outer iteration cost? An epoch
        is $N$ gradients of single samples.""",
        (
            1,
            r"""We have $1 - 2L\alpha = <<frac(rest)>>$, so the second term of $q$ is
            $<<frac(second)>>$. The first term may be at most
            $<<frac(q)>> - <<frac(second)>> = <<frac(q - second)>>$.""",
        ),
        (
            2,
            r"""Since $1/(\mu\alpha) = <<kappa * parts>>$, the first term is
            $<<kappa * parts>>/(<<frac(rest)>>\, m) = <<top>>/m$.
            So $m = <<top>> \cdot <<1 / (q - second)>> = <<m>>$.""",
        ),
        (
            1,
            r"""Each step needs two gradients. So an outer iteration costs $N + 2m = <<N + 2 * m>>$
            gradients, which is $<<epochs>>$ epochs.""",
        ),
        answers={"$m$": m, "epochs": epochs},
        values=locals(),
    )


@question(cell="saga", minutes=3, difficulty=1)
def any_table(draw: Draw) -> Instance:
    content = draw.choice(["arbitrary vectors", "gradients from a very distant point"])
    return true_or_false(
        r"""Let <<SUM>>. SAGA draws a sample $i$ uniformly, and computes <<SAGA>>, where $\bar t$ is
        the mean of the table $t_1, \dots, t_N$. The table holds <<content>>. Then the expected
        value of $g$ is $\nabla f(x)$.""",
        True,
        r"""The mean of $t_i$ over the samples is $\bar t$ for every table, so these two terms
        cancel in the expected value. The mean of $\nabla f_i(x)$ is $\nabla f(x)$.""",
        values=locals(),
    )


@question(cell="snapshot-answer", minutes=4, difficulty=2)
def always_less_noise(draw: Draw) -> Instance:
    return true_or_false(
        r"""Let <<SUM>>, with smooth, convex losses $f_i$. For every point $x$ and every snapshot
        $s$, the variance of SVRG's estimate <<SVRG>> is at most the variance of SGD's estimate
        $\nabla f_i(x)$.""",
        False,
        r"""If $s$ is far from $x$, the errors at $s$ can be very different from the errors at $x$,
        and subtracting them adds noise. (An example is not required. With $f_1 = x^2$, $f_2 = 2x^2$
        and $x = 0$, SGD has no noise, but SVRG has $g = \pm s$.)""",
    )


@question(cell="summary", minutes=3, difficulty=1)
def choose_a_method(draw: Draw) -> Instance:
    saga = "SAGA with a constant learning rate, and a table that starts with zeros."
    sgd = "SGD with a decreasing learning rate, and small mini-batches."
    problem, right, reason, wrong = draw.choice(
        [
            (
                """We fit a logistic regression with a penalty to a million fixed samples. The
                condition number is about 10,000. We need a gap below $10^{-10}$, in as few epochs
                as possible.""",
                saga,
                """It converges linearly with cheap steps. For a linear model, its table needs only
                one number for each sample.""",
                {
                    sgd: "Its gap decreases only like $1/k$, which is too slow for this accuracy.",
                    "SVRG with a constant learning rate, and a snapshot every 10 steps.": (
                        "Almost all the work goes into full gradients, as in gradient descent."
                    ),
                    "SVRG with a constant learning rate, and the start as its only snapshot.": (
                        "The iterates move away from the snapshot, so the noise does not disappear."
                    ),
                },
            ),
            (
                """We train a neural network with ten million variables on a million images. Each
                image is changed at random whenever it is used. We need good predictions after 20
                epochs.""",
                sgd,
                "Its steps are cheap, it needs no table, and the decreasing rate lowers the noise.",
                {
                    saga: "The table would hold $10^{13}$ numbers, and the samples never repeat.",
                    "SVRG with a constant learning rate, and a snapshot in each epoch.": (
                        "The snapshot is soon too old, and each step costs more than in SGD."
                    ),
                    "Gradient descent with a tuned learning rate, on all the samples.": (
                        "It would take only 20 steps."
                    ),
                },
            ),
        ]
    )
    return choice(f"{problem} Which method is best?", right=right, reason=reason, wrong=wrong)


@question(cell="comparison-result", minutes=5, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    descent, sgd, svrg = draw.sample("ABC", 3)

    def figure(left, middle, right):
        """Three gaps against the epoch: one falls slowly, one quickly, and one becomes flat."""
        rng, N = np.random.default_rng(0), 200
        A = rng.normal(size=(N, 4)) * [1, 0.7, 0.5, 0.3]
        y = A.sum(axis=1) + 0.2 * rng.normal(size=N)
        best = np.linalg.lstsq(A, y, rcond=None)[0]
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            x, epochs, gaps = np.full(4, -2.0), [0], []
            while True:
                gaps.append(np.mean((A @ (x - best)) ** 2) / 2)
                if epochs[-1] >= 24:
                    break
                s, full = x, A.T @ (A @ x - y) / N
                if name == descent:
                    x = x - full
                else:
                    for i in rng.integers(N, size=N):
                        g = A[i] * (A[i] @ x - y[i])
                        if name == svrg:
                            g = g - A[i] * (A[i] @ s - y[i]) + full
                        x = x - 0.1 * g
                epochs.append(epochs[-1] + (3 if name == svrg else 1))
            ax.semilogy(epochs, gaps)
            ax.set(title=f"Run {name}", xlabel="epochs", ylabel="gap", ylim=(1e-12, 30))

    return short_answer(
        r"""The figure shows the gap $f(x) - f^\star$ of three runs on a least-squares problem with
        200 samples. An epoch is 200 gradients of single samples. The methods are gradient descent,
        SGD and SVRG, in some order. Each has a suitable constant learning rate. Give the method of
        each run, with a reason.""",
        (
            1,
            """Run <<sgd>> is SGD. Its cheap steps make quick progress at first, but its noise does
            not disappear, so the gap stays at a noise floor.""",
        ),
        (
            1,
            """Run <<descent>> is gradient descent. It has no noise, so the gap decreases steadily.
            But it is slow, because it takes only one step in each epoch.""",
        ),
        (
            1,
            """Run <<svrg>> is SVRG. It takes many cheap steps, and its noise disappears near the
            minimizer. So it converges linearly, and needs few epochs.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="vanishing-noise", minutes=7, difficulty=2)
def equal_hessians(draw: Draw) -> Instance:
    return proof(
        r"""Let <<SUM>> with $f_i(x) = \tfrac12 x^\top H x - b_i^\top x$. All the losses have the
        same symmetric matrix $H$, but the vectors $b_i$ are not all equal.

        **(a)** Prove that SVRG's estimate <<SVRG>> equals $\nabla f(x)$, for every sample $i$ and
        every snapshot $s$.

        **(b)** Prove that the error $\nabla f_i(x) - \nabla f(x)$ of SGD does not depend on $x$.
        What does this mean for SGD with a constant learning rate, near a minimizer?""",
        (
            1,
            r"""**(a)** We have $\nabla f_i(x) = Hx - b_i$. So $\nabla f(x) = Hx - \bar b$, where
            $\bar b$ is the mean of the $b_i$.""",
        ),
        (1, r"Therefore $g = (Hx - b_i) - (Hs - b_i) + (Hs - \bar b) = Hx - \bar b$."),
        (1, r"**(b)** The error is $(Hx - b_i) - (Hx - \bar b) = \bar b - b_i$."),
        (
            1,
            """For some samples this error is not zero, not even at a minimizer. So SGD
            keeps moving away from the minimizer, and does not converge.""",
        ),
    )


@question(cell="vanishing-noise", minutes=7, difficulty=3)
def false_two_samples(draw: Draw) -> Instance:
    return proof(
        r"""Let <<SUM>>, where each $f_i$ is $L$-smooth. A program draws two samples $i$ and $j$,
        uniformly and independently. With a snapshot $s$, it computes
        $g = \nabla f_i(x) - \nabla f_j(s) + \nabla f(s)$. This argument claims that the noise of
        $g$ disappears when $x$ approaches $s$.

        1. The expected value of $g$ is $\nabla f(x)$.
        2. The vector $d = \nabla f_i(x) - \nabla f_j(s)$ has the same variance as $g$.
        3. The losses are $L$-smooth, so $\lVert d \rVert \le L \lVert x - s \rVert$.
        4. So $\mathbb{E} \lVert g - \nabla f(x) \rVert^2 \le \mathbb{E} \lVert d \rVert^2
           \le L^2 \lVert x - s \rVert^2$.

        Find the first false line, and say why it is false. Then compare the variance of $g$ at
        $x = s$ with the variance of SGD's estimate $\nabla f_i(x)$.""",
        (1, "Line 3 is false."),
        (
            1,
            r"""Smoothness compares two gradients of the same function. For $i \ne j$, the vector
            $d$ need not be zero, even at $x = s$.""",
        ),
        (
            1,
            r"""At $x = s$, the two gradients in $d$ are independent, and each has the variance of
            SGD. Their variances add, so $g$ has twice the variance of SGD.""",
        ),
    )
