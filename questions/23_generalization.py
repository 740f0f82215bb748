"""Questions on early stopping, ridge regression and the implicit bias of gradient descent."""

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
EARLY_STOPPING = """Early stopping saves the weights with the smallest validation loss so far. When
that loss has not improved for as many steps as the *patience*, it stops and returns the saved
weights."""


@question(cell="stopping-by-hand", minutes=8, difficulty=1)
def stop_by_hand(draw: Draw) -> Instance:
    a, alpha = exact(draw.choice([(1, 0.5), (2, 0.125)]))
    minimizer, b = 16 * draw.integer(-4, 4), draw.number(0.5, 1)
    w = minimizer * exact([0, 0.5, 0.75, 0.875, 0.9375])
    best = draw.choice([2, 3])
    last, y, label = best + 1, a * minimizer, b * w[best] + draw.integer(-3, 3)
    errors = (b * w - label)[: last + 1]
    # There is no tie, and the squares are small enough for a pencil.
    require(np.argmin(abs(errors)) == best, abs(errors[best]) != abs(errors[last]))
    require(friendly(errors, denominator=1, size=50))
    losses = errors**2 / 2
    return calculation(
        r"""A model with one weight has the loss $\tfrac12 (aw - y)^2$ on a sample $(a, y)$. The
        training set is the one sample $(<<a>>, <<y>>)$, and the validation set is the one sample
        $(<<b>>, <<label>>)$. We run gradient descent from $w_0 = 0$, with the learning rate
        $\alpha = <<alpha>>$.

        <<EARLY_STOPPING>> The patience is 1. Find the number $K$ of steps that the method takes,
        and the weight $\hat w$ that it returns.""",
        (
            1,
            r"""The gradient of the training loss is $a\,(aw - y)$. So the update is
            $w_{k+1} = 0.5\, w_k + <<minimizer / 2>>$.""",
        ),
        (1, r"This gives $(w_0, \dots, w_<<last>>) = <<w[: last + 1]>>$."),
        (1, r"Their validation losses are $<<losses>>$."),
        (
            1,
            r"""Step <<last>> is the first that brings no improvement. So $K = <<last>>$, and the
            method returns $\hat w = w_<<best>> = <<w[best]>>$.""",
        ),
        answers={"$K$": last, r"$\hat w$": w[best]},
        values=locals(),
    )


@question(cell="ridge-by-hand", minutes=9, difficulty=2)
def descent_and_ridge(draw: Draw) -> Instance:
    # With each of these, the two learned fractions are easy to compute.
    alpha = draw.number(0.05, 0.1, 0.25, 0.5)
    s = exact([draw.number(0.5, 0.75), draw.number(0.1, 0.25)]) / alpha
    minimizer, lam = np.array([draw.integer(-20, 20), draw.integer(-48, 48)]), 1 / (2 * alpha)
    phi, r = 1 - (1 - alpha * s) ** 2, s / (s + lam)
    w2, ridge = phi * minimizer, r * minimizer
    require(
        friendly(s, denominator=5), friendly(w2, denominator=20), friendly(ridge, denominator=2)
    )
    return calculation(
        r"""A least-squares loss is $f(w) = \tfrac12 (w - w^\star)^\top H (w - w^\star)$, with
        $H = <<np.diag(s)>>$ and $w^\star = <<minimizer>>$.

        **(a)** Find $w_2$, the iterate of gradient descent after two steps from $w_0 = 0$, with the
        learning rate $\alpha = <<alpha>>$.

        **(b)** Find the ridge solution $w_\lambda$, which minimizes
        $f(w) + \tfrac{\lambda}{2} \lVert w \rVert^2$, for $\lambda = <<lam>>$.""",
        (
            1,
            r"""**(a)** Each step multiplies a coordinate of $w - w^\star$ by $1 - \alpha s$, where
            $s$ is its eigenvalue. So two steps find the fraction $1 - (1 - \alpha s)^2$ of each
            coordinate of $w^\star$. These fractions are $<<phi>>$. (Two direct steps also get this
            point.)""",
        ),
        (1, r"So $w_2 = <<w2>>$."),
        (
            1,
            r"""**(b)** The gradient $H(w - w^\star) + \lambda w$ must be zero. So ridge regression
            finds the fraction $s/(s + \lambda)$ of each coordinate. These fractions are
            $<<frac(r)>>$.""",
        ),
        (1, r"So $w_\lambda = <<ridge>>$."),
        answers={"$w_2$": w2, r"$w_\lambda$": ridge},
        values=locals(),
    )


@question(cell="minimum-norm-theorem", minutes=7, difficulty=2)
def limit_from_a_start(draw: Draw) -> Instance:
    a, w0, t = draw.vector(3, -3, 3), draw.vector(3, -3, 3), draw.integer(-3, 3)
    limit = w0 + t * a
    y = a @ limit
    # The start must matter: it is not a multiple of a, and not perpendicular to a.
    require(a @ w0 != 0, (a @ w0) ** 2 != (a @ a) * (w0 @ w0), y != 0, abs(y) <= 30)
    return calculation(
        r"""A linear model has three weights and one training sample, $a = <<a>>$ with the label
        $y = <<y>>$. The loss is $f(w) = \tfrac12 (a^\top w - y)^2$. Gradient descent starts at
        $w_0 = <<w0>>$, with a learning rate that is small enough for convergence. Find the limit
        $w_\infty$ of the iterates.""",
        (
            1,
            r"""The gradient $(a^\top w - y)\, a$ is a multiple of $a$. So the limit has the form
            $w_0 + t\,a$. It is the solution of $a^\top w = y$ that is nearest to $w_0$.""",
        ),
        (
            1,
            r"""The limit fits the label, so $a^\top w_0 + t \lVert a \rVert^2 = y$. This is
            $<<a @ w0>> + <<a @ a>>\,t = <<y>>$, so $t = <<t>>$.""",
        ),
        (1, r"So $w_\infty = <<w0>> + <<t>>\,<<a>> = <<limit>>$."),
        answers={r"$w_\infty$": limit},
        values=locals(),
    )


@question(cell="early-stopping", minutes=3, difficulty=1)
def more_patience(draw: Draw) -> Instance:
    old, new = draw.choice([(2, 10), (5, 20), (10, 50)])
    return true_or_false(
        r"""<<EARLY_STOPPING>> We repeat a run of gradient descent with the same data, start and
        learning rate, but raise the patience from <<old>> to <<new>>.

        Then the validation loss of the returned weights cannot become larger.""",
        True,
        """The second run computes all the iterates of the first run, and perhaps more. It returns
        the best of them, and not the last one.""",
        values=locals(),
    )


@question(cell="many-fits", minutes=3, difficulty=1)
def equal_training_loss(draw: Draw) -> Instance:
    samples, weights = draw.choice([(50, 200), (100, 1000), (300, 2000)])
    return true_or_false(
        r"""A linear model has <<weights>> weights and <<samples>> training samples. Two weight
        vectors both have a least-squares training loss of zero. This loss is convex.

        Then the two vectors must make the same prediction for a new sample.""",
        False,
        r"""There are more weights than equations, so $Xw = y$ has many solutions. Two of them
        differ by a vector $v$ with $Xv = 0$. A new sample $a$ can have $a^\top v \ne 0$, and then
        the predictions differ.""",
        values=locals(),
    )


@question(cell="theorem-in-words", minutes=3, difficulty=2)
def matching_steps(draw: Draw) -> Instance:
    alpha, lam = exact(draw.choice([(0.1, 0.002), (0.05, 0.01), (0.02, 0.001), (0.1, 0.005)]))
    return choice(
        r"""For a least-squares loss $f$, the penalty $\tfrac{\lambda}{2} \lVert w \rVert^2$ with
        $\lambda = <<lam>>$ gives the best model. You want a similar model from gradient descent
        on $f$ alone, from $w_0 = 0$. The learning rate is $\alpha = <<alpha>>$, which is below
        $1/L$ for the largest curvature $L$. About how many steps should you take?""",
        right="<<1 / (alpha * lam)>> steps",
        reason=r"""After $k$ steps, gradient descent has learned the directions whose eigenvalues
        are much larger than $1/(\alpha k)$. Ridge regression learns those with eigenvalues much
        larger than $\lambda$. So we need $k = 1/(\alpha\lambda)$.""",
        wrong={
            "<<1 / lam>> steps": r"This is $1/\lambda$. With a small $\alpha$, we need more steps.",
            "<<alpha / lam>> steps": (
                r"This is $\alpha/\lambda$. But a smaller $\alpha$ needs more steps, and not fewer."
            ),
            "As many as convergence needs": (
                r"The limit minimizes $f$, so it corresponds to $\lambda$ near 0."
            ),
        },
        values=locals(),
    )


@question(cell="risk", minutes=3, difficulty=1)
def which_set(draw: Draw) -> Instance:
    return choice(
        """You have a training set, a validation set and a test set. You must choose after which
        step to stop training, and then estimate the loss of that model on new samples. Which plan
        avoids overfitting, and gives an estimate that is correct on average?""",
        right="Choose the step with the smallest validation loss. Report its test loss.",
        reason="""The validation loss shows when overfitting begins. The test set has no influence
        on the weights or on the choice, so its mean loss is an unbiased estimate.""",
        wrong={
            "Choose the step with the smallest validation loss. Report that loss.": (
                "The smallest of many noisy estimates is too small on average."
            ),
            "Choose the step with the smallest training loss. Report its test loss.": (
                "The estimate is correct on average, but the choice does not avoid overfitting."
            ),
            "Choose the step with the smallest test loss. Report that loss.": (
                "The test set now makes the choice, so the estimate is too small on average."
            ),
        },
    )


@question(cell="overfitting", minutes=6, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    few, slow, many = draw.sample("ABC", 3)

    def figure(left, middle, right):
        """Three validation losses: one falls and rises, one still falls, one is constant."""
        steps = np.unique(np.geomspace(1, 10_000, 80).round())
        settings = {few: (44, 0.1), slow: (1000, 0.00005), many: (8000, 0.1)}
        for ax, name in zip((left, middle, right), "ABC", strict=True):
            (N, alpha), rng = settings[name], np.random.default_rng(1)
            X = rng.normal(size=(N + 2000, 40)) * np.where(np.arange(40) < 3, 1, 0.3)
            y = X[:, :3].sum(axis=1) + 0.7 * rng.normal(size=N + 2000)
            s, Q = np.linalg.eigh(X[:N].T @ X[:N] / N)
            components = Q.T @ np.linalg.lstsq(X[:N], y[:N])[0]
            iterates = ((1 - (1 - alpha * s) ** steps[:, None]) * components) @ Q.T
            losses = (iterates @ X.T - y) ** 2 / 2
            ax.semilogx(steps, losses[:, N:].mean(axis=1), label="validation")
            ax.semilogx(steps, losses[:, :N].mean(axis=1), label="training")
            ax.set(title=f"Run {name}", xlabel="step $k$", ylabel="loss", ylim=(0, 2.7))
            ax.set_xticks(10 ** np.arange(5))
            ax.legend(loc="upper right", fontsize=8)

    return short_answer(
        r"""The figure shows three runs of gradient descent on least-squares problems. In run
        <<many>>, one curve hides the other. We want a small loss on new samples. There are three
        actions: return an earlier iterate, train for longer, or keep the last iterate. For each
        run, choose one action, and give a reason. Use each action once.""",
        (
            1,
            """Run <<few>>: return an earlier iterate, the one with the smallest validation loss.
            After it, the training loss decreases but the validation loss increases. This is
            overfitting.""",
        ),
        (1, "Run <<slow>>: train for longer. The validation loss is still decreasing."),
        (
            1,
            """Run <<many>>: keep the last iterate. Both losses have become constant, and the
            validation loss has not increased. So the minimizer does not overfit.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="start-matters", minutes=9, difficulty=2)
def unseen_direction(draw: Draw) -> Instance:
    return proof(
        r"""The rows of the matrix $X$ are $N$ training samples, and the vector $y$ holds their
        labels. Let $f(w) = \lVert Xw - y \rVert^2/(2N)$, and let $v$ be a vector with $Xv = 0$.
        Gradient descent starts at any $w_0$, with the learning rate $\alpha > 0$.

        **(a)** We minimize $f$. Prove that $v^\top w_k = v^\top w_0$ for all $k$.

        **(b)** We minimize $f(w) + \tfrac{\lambda}{2} \lVert w \rVert^2$ instead, with
        $0 < \alpha\lambda < 1$. Prove that $v^\top w_k$ converges to 0.""",
        (
            1,
            r"""**(a)** The gradient is $\nabla f(w) = X^\top (Xw - y)/N$. So
            $v^\top \nabla f(w) = (Xv)^\top (Xw - y)/N = 0$ for every $w$.""",
        ),
        (
            1,
            r"""Multiply the update $w_{k+1} = w_k - \alpha \nabla f(w_k)$ by $v^\top$. This gives
            $v^\top w_{k+1} = v^\top w_k$ for every $k$.""",
        ),
        (
            1,
            r"""**(b)** The penalty adds $\lambda w_k$ to the gradient. So now
            $v^\top w_{k+1} = (1 - \alpha\lambda)\, v^\top w_k$.""",
        ),
        (
            1,
            r"""Therefore $v^\top w_k = (1 - \alpha\lambda)^k\, v^\top w_0$. This converges to 0,
            because $0 < 1 - \alpha\lambda < 1$.""",
        ),
    )


@question(cell="risk", minutes=8, difficulty=3)
def false_risk(draw: Draw) -> Instance:
    return proof(
        r"""The training loss $f(w)$ is the mean loss on $N$ independent random samples. The true
        risk $F(w)$ is the expected loss on a new sample from the same distribution. Let $\hat w$
        minimize $f$, and let $w^\circ$ minimize $F$. The expectation $\mathbb{E}$ is over the
        training samples. This argument claims that $\hat w$ is as good as $w^\circ$, on average.

        1. Since $\hat w$ minimizes $f$, we have $f(\hat w) \le f(w^\circ)$.
        2. Each sample has the expected loss $F(w^\circ)$ at $w^\circ$, so
           $\mathbb{E} f(w^\circ) = F(w^\circ)$.
        3. In the same way, $\mathbb{E} f(\hat w) = \mathbb{E} F(\hat w)$.
        4. Together, $\mathbb{E} F(\hat w) \le F(w^\circ)$.

        Find the first false line, and say why it is false. Then use the correct lines to prove an
        inequality between $\mathbb{E} f(\hat w)$ and $\mathbb{E} F(\hat w)$.""",
        (1, "Line 3 is false."),
        (
            1,
            r"""Line 2 holds because $w^\circ$ is fixed. But $\hat w$ depends on the training
            samples, so for $\hat w$ they are not like new samples.""",
        ),
        (
            2,
            r"""By lines 1 and 2, $\mathbb{E} f(\hat w) \le F(w^\circ)$. Also
            $F(w^\circ) \le F(\hat w)$, because $w^\circ$ minimizes $F$. So
            $\mathbb{E} f(\hat w) \le \mathbb{E} F(\hat w)$.""",
        ),
    )
