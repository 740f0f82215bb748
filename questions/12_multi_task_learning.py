"""Questions on multi-task networks, MGDA-UB, normalization and fair comparisons."""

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

NETWORK = r"""An encoder with the shared parameters $\theta$ computes the representation $Z$. Let
$J$ be its Jacobian, with $J_{ij} = \partial z_i / \partial \theta_j$, and let
$r_t = \partial \ell_t / \partial Z$ for each task $t$."""
MGDA_UB = r"""MGDA-UB finds the shortest convex combination $\bar r = \sum_t c_t r_t$, and takes the
step $\theta \leftarrow \theta - \alpha d$ with $d = J^\top \bar r$."""
NORMALIZED = r"""In a multi-task network, $r_t$ is the gradient of loss $t$ with respect to the
shared representation. Normalized MGDA-UB uses the shortest convex combination
$\bar r = \sum_t c_t u_t$ of the unit vectors $u_t = r_t / \lVert r_t \rVert$."""
WEIGHT = r"\frac{(r_2 - r_1)^\top r_2}{\lVert r_2 - r_1 \rVert^2}"


def friendly_pair(draw: Draw):
    """Two vectors, the weight of the first, and their min-norm point, which has whole numbers."""
    shortest, (i, j) = draw.vector(2, -2, 2), draw.sample(range(1, 5), 2)
    along = np.array([-shortest[1], shortest[0]]) / math.gcd(*map(int, shortest))
    first, second = shortest + i * along, shortest - j * along
    require(friendly(first, second, size=6))
    return first, second, exact(j) / (i + j), shortest


@question(cell="backward-passes", minutes=4, difficulty=1)
def time_of_a_step(draw: Draw) -> Instance:
    tasks, head = draw.number(5, 8, 10, 20, 40), draw.integer(1, 3)
    forward, backward = 10 * draw.integer(2, 5), 10 * draw.integer(6, 9)
    shared = forward + tasks * head
    slow, fast = shared + tasks * backward, shared + backward
    return calculation(
        """A network has one shared encoder, and <<tasks>> tasks with one head each. A forward pass
        through the whole network takes <<forward>> ms. A backward pass takes <<head>> ms through
        one head, and <<backward>> ms through the encoder. Ignore all other costs.

        MGDA computes its weights from the gradients with respect to the encoder's parameters.
        MGDA-UB computes them from the gradients with respect to the encoder's output. How many
        milliseconds does one step of each method take?""",
        (
            1,
            r"""Both methods need one forward pass, and one backward pass through each head. This
            takes $<<forward>> + <<tasks>> \cdot <<head>> = <<shared>>$ ms.""",
        ),
        (
            1,
            r"""MGDA goes backwards through the encoder once for each task, and then only adds
            these gradients with their weights:
            $<<shared>> + <<tasks>> \cdot <<backward>> = <<slow>>$ ms.""",
        ),
        (
            1,
            r"""MGDA-UB combines the gradients first, and goes backwards through the encoder once:
            $<<shared>> + <<backward>> = <<fast>>$ ms.""",
        ),
        answers={"MGDA, in ms": slow, "MGDA-UB, in ms": fast},
        values=locals(),
    )


@question(cell="ub-by-hand", minutes=9, difficulty=2)
def mgda_ub_step(draw: Draw) -> Instance:
    r1, r2, c1, r_bar = friendly_pair(draw)
    J, theta, alpha = draw.matrix(2, 2, -2, 3), draw.vector(2, -3, 3), draw.number(0.1, 0.2, 0.5)
    w, slope = draw.integer(-3, 3), draw.integer(2, 6)
    d = J.T @ r_bar
    new_theta, new_w = theta - alpha * d, w - alpha * slope
    # A symmetric J would hide a missing transpose.
    require(J[0, 1] != J[1, 0], d != 0, J[0, 0] * J[1, 1] != J[0, 1] * J[1, 0])
    return calculation(
        r"""<<NETWORK>> <<MGDA_UB>> Each head is trained on its own loss, with the same learning
        rate. At $\theta = <<theta>>$, two tasks have
        $$r_1 = <<r1>>, \qquad r_2 = <<r2>>, \qquad J = <<J>>.$$
        The head of task 1 has one parameter $w_1 = <<w>>$, with
        $\partial \ell_1 / \partial w_1 = <<slope>>$. Take one step with $\alpha = <<alpha>>$. Find
        $c_1$, the new $\theta$ and the new $w_1$.""",
        (
            1,
            r"""With $r_2 - r_1 = <<r2 - r1>>$, the min-norm weight is
            $$c_1 = <<WEIGHT>> = \frac{<<(r2 - r1) @ r2>>}{<<(r2 - r1) @ (r2 - r1)>>}
            = <<frac(c1)>>.$$""",
        ),
        (1, r"So $\bar r = <<frac(c1)>> r_1 + <<frac(1 - c1)>> r_2 = <<r_bar>>$."),
        (
            1,
            r"""Then $d = J^\top \bar r = <<d>>$, and the new $\theta$ is
            $<<theta>> - <<alpha>>\,<<d>> = <<new_theta>>$.""",
        ),
        (
            1,
            r"""A head takes a gradient step on its own loss, without the weight $c_1$. The new
            $w_1$ is $<<w>> - <<alpha>> \cdot <<slope>> = <<new_w>>$.""",
        ),
        answers={"$c_1$": c1, r"the new $\theta$": new_theta, "the new $w_1$": new_w},
        values=locals(),
    )


@question(cell="shear", minutes=11, difficulty=3)
def change_of_each_loss(draw: Draw) -> Instance:
    r1, r2, c1, r_bar = friendly_pair(draw)
    J, alpha = draw.matrix(2, 2, -2, 2, zero=True), exact(0.1)
    g1, g2, d = J.T @ r1, J.T @ r2, J.T @ r_bar
    changes = -alpha * np.array([g1 @ d, g2 @ d])
    require(J[0, 1] != J[1, 0], J[0, 0] * J[1, 1] != J[0, 1] * J[1, 0])
    require(max(changes) > 0, friendly(g1, g2, size=10))
    return calculation(
        r"""An encoder computes $Z = J\theta$. Two tasks have the linear losses
        $\ell_t = r_t^\top Z$, with
        $$r_1 = <<r1>>, \qquad r_2 = <<r2>>, \qquad J = <<J>>.$$
        <<MGDA_UB>> Find the change $\Delta\ell_t$ of each loss (new value minus old value) in one
        step with $\alpha = <<alpha>>$. Does a smaller $\alpha > 0$ decrease both losses?""",
        (
            1,
            r"""The min-norm weight is
            $$c_1 = <<WEIGHT>> = \frac{<<(r2 - r1) @ r2>>}{<<(r2 - r1) @ (r2 - r1)>>}
            = <<frac(c1)>>.$$""",
        ),
        (1, r"So $\bar r = <<r_bar>>$, and $d = J^\top \bar r = <<d>>$."),
        (
            2,
            r"""The gradients $g_t = J^\top r_t$ are $g_1 = <<g1>>$ and $g_2 = <<g2>>$. The losses
            are linear in $\theta$, so $\ell_t$ changes by exactly $-\alpha\, g_t^\top d$. This is
            $<<changes[0]>>$ for $\ell_1$, and $<<changes[1]>>$ for $\ell_2$.""",
        ),
        (
            1,
            r"""No. The changes are proportional to $\alpha$, so $\ell_<<1 + changes.argmax()>>$
            increases for every $\alpha > 0$.""",
        ),
        answers={r"$\Delta\ell_1$": changes[0], r"$\Delta\ell_2$": changes[1]},
        values=locals(),
    )


@question(cell="normalized-by-hand", minutes=9, difficulty=2)
def normalized_direction(draw: Draw) -> Instance:
    on_a_circle = [(a, b) for a in range(-5, 6) for b in range(-5, 6) if a * a + b * b == 25]
    U, lengths = exact(draw.sample(on_a_circle, 3)) / 5, exact(draw.sample([5, 10, 20, 50], 3))
    R, inner = lengths[:, None] * U, draw.choice([0, 1, 2])
    i, j = (t for t in range(3) if t != inner)
    c = exact([0 if t == inner else 0.5 for t in range(3)])
    r_bar = c @ U
    require(U[inner] @ r_bar > r_bar @ r_bar)
    return calculation(
        r"""<<NORMALIZED>> Three tasks have
        $$r_1 = <<R[0]>>, \qquad r_2 = <<R[1]>>, \qquad r_3 = <<R[2]>>.$$
        Find the weights $c = (c_1, c_2, c_3)$ and the vector $\bar r$. A sketch of the unit vectors
        will help.""",
        (
            1,
            r"""The lengths are <<lengths[0]>>, <<lengths[1]>> and <<lengths[2]>>. So
            $u_1 = <<U[0]>>$, $u_2 = <<U[1]>>$ and $u_3 = <<U[2]>>$.""",
        ),
        (
            1,
            r"""On the unit circle, $u_<<inner + 1>>$ lies on the short arc between the other two
            vectors. So the edge from $u_<<i + 1>>$ to $u_<<j + 1>>$ is the part of the triangle
            that is nearest to the origin, and $c_<<inner + 1>> = 0$.""",
        ),
        (
            1,
            r"""Both ends of this edge have the length 1. By symmetry, its middle is the shortest
            vector, so $c = <<c>>$.""",
        ),
        (1, r"We combine the unit vectors, and not the $r_t$. This gives $\bar r = <<r_bar>>$."),
        answers={"$c$": c, r"$\bar r$": r_bar},
        values=locals(),
    )


@question(cell="interval-by-hand", minutes=8, difficulty=2)
def confidence_interval(draw: Draw) -> Instance:
    # With each of these, the standard deviation is a short decimal.
    pattern, sigma = draw.choice([((3, -1, -1, -1), 2), ((6, -2, -2, -2), 4), ((7, 3, -5, -5), 6)])
    deviations, sigma = draw.number(-0.1, 0.1) * exact(draw.sample(pattern, 4)), exact(sigma) / 10
    mean, q = draw.integer(1, 12) / 10, exact(3.2)
    baseline = 90 + draw.vector(4, 1, 30) / 10
    new = baseline + mean + deviations
    low, high = mean - q * sigma / 2, mean + q * sigma / 2
    return calculation(
        r"""We train a baseline and a new method with the same four seeds. In the order of the
        seeds, their test accuracies in per cent are
        $$\text{baseline: } <<baseline>>, \qquad \text{new: } <<new>>.$$
        A 95% confidence interval for the mean of $n$ numbers is their mean
        $\pm\, q\, \sigma / \sqrt n$. Here $\sigma^2$ is the sum of their squared deviations from
        the mean, divided by $n - 1$. Use $q = <<q>>$.

        Find the interval for the gain of the new method, from the paired differences. Do these
        runs show a gain?""",
        (1, r"The differences are $<<new - baseline>>$, and their mean is <<mean>>."),
        (
            1,
            r"""The deviations from the mean are $<<deviations>>$. So
            $\sigma^2 = <<deviations @ deviations>>/3 = <<sigma**2>>$, and $\sigma = <<sigma>>$.""",
        ),
        (
            1,
            r"""The interval is $<<mean>> \pm <<q>> \cdot <<sigma>>/2$, which is from $<<low>>$ to
            $<<high>>$.""",
        ),
        (
            1,
            """The interval <<"does not contain" if low > 0 else "contains">> 0, so the runs
            <<"show" if low > 0 else "do not show">> a gain.""",
        ),
        answers={"the lower end": low, "the upper end": high},
        values=locals(),
    )


@question(cell="normalizing", minutes=5, difficulty=2)
def read_the_curves(draw: Draw) -> Instance:
    equal, shortest, normalized = draw.sample("ABC", 3)

    def figure(ax):
        """Three curves of an angle against the factor: one rises, one falls, one is constant."""
        factors = np.logspace(-2, 2, 81)[:, None]
        r1, r2 = np.array([1, 0]), factors * np.array([-0.28, 0.96])
        c1 = np.sum((r2 - r1) * r2, axis=1) / np.sum((r2 - r1) ** 2, axis=1)
        combinations = {
            equal: (r1 + r2) / 2,
            shortest: r2 + c1[:, None] * (r1 - r2),
            normalized: (r1 + r2 / factors) / 2,
        }
        for name in "ABC":
            x, y = combinations[name].T
            ax.semilogx(factors, np.degrees(np.arctan2(y, x)), label=name)
        ax.set(xlabel="factor $a$", ylabel="angle (degrees)")
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    return short_answer(
        r"""Two tasks have the gradients $r_1$ and $r_2$ with respect to a shared representation.
        We multiply the second loss by a factor $a$. Three methods form a combination $\bar r$:

        - equal weights take the mean of the two gradients;
        - MGDA-UB takes their shortest convex combination;
        - normalized MGDA-UB first divides each gradient by its length.

        The figure shows the angle between $\bar r$ and $r_1$. Say which curve belongs to each
        method, with a reason.""",
        (
            1,
            r"""Curve <<equal>> belongs to equal weights. When $a$ grows, $r_2$ becomes longer, so
            the mean turns towards $r_2$, and away from $r_1$.""",
        ),
        (
            1,
            r"""Curve <<shortest>> belongs to MGDA-UB. It gives the larger weight to the shorter
            vector, so $\bar r$ turns towards $r_1$ when $a$ grows.""",
        ),
        (
            1,
            """Curve <<normalized>> belongs to normalized MGDA-UB. The factor $a$ cancels in the
            unit vector, so the angle is constant.""",
        ),
        figure=figure,
        values=locals(),
    )


@question(cell="normalized-by-hand", minutes=3, difficulty=2)
def copies_of_a_task(draw: Draw) -> Instance:
    copies = draw.choice(["two", "five", "ten"])
    return true_or_false(
        r"""<<NORMALIZED>> We add <<copies>> new tasks, which all have the same vector $r_t$ as
        task 1. Then $\bar r$ stays the same.""",
        True,
        """The copies add no new convex combination: their weights can be added to the weight of
        task 1. So the convex hull stays the same, and so does its shortest vector.""",
        values=locals(),
    )


@question(cell="summary", minutes=3, difficulty=1)
def small_gradients(draw: Draw) -> Instance:
    factor = draw.choice([10, 100, 1000])
    return true_or_false(
        r"""<<NORMALIZED>> Late in the training, every $r_t$ has the same direction as at the start,
        but is <<factor>> times shorter. Then $\bar r$ is also shorter than at the start.""",
        False,
        r"""The unit vectors are the same as at the start, so $\bar r$ is the same. (This is why the
        method needs a learning rate that decreases.)""",
        values=locals(),
    )


@question(cell="summary", minutes=3, difficulty=1)
def choose_a_method(draw: Draw) -> Instance:
    tasks = draw.choice([20, 30, 40])
    return choice(
        """A network with a large encoder learns <<tasks>> tasks. Their losses have different
        units, and some gradients are 1,000 times longer than others. All the tasks are important.
        You have time for only a few runs, with one backward pass through the encoder in each step.
        Which method should you try first?""",
        right="MGDA-UB, with each task's gradient divided by its length.",
        reason="""The normalization removes the effect of the units. The method needs one backward
        pass through the encoder, and no weights to tune.""",
        wrong={
            "MGDA-UB, with each task's gradient left at its own length.": (
                "The tasks with the shortest gradients get almost all the weight."
            ),
            "Equal weights, with Adam to correct the sizes of the losses.": """Adam gets only the
                sum of the encoder's gradients, and the longest gradients decide this sum.""",
            "MGDA, with each task's gradient divided by its length.": (
                "This needs <<tasks>> backward passes through the encoder in each step."
            ),
            "MGDA, with each task's gradient left at its own length.": (
                "This needs <<tasks>> passes through the encoder, and favours short gradients."
            ),
        },
        values=locals(),
    )


@question(cell="contestants", minutes=3, difficulty=1)
def fair_comparison(draw: Draw) -> Instance:
    return choice(
        """You expect a new multi-task method to be about half a percentage point more accurate than
        equal weights. Which experiment tests this fairly?""",
        right="""Tune each method's learning rate on the validation set. Compare the test accuracies
        for several shared seeds.""",
        reason="""Each method gets the same effort, the test set decides no setting, and the paired
        differences show how much the gain varies.""",
        wrong={
            """Tune the new method's learning rate on the validation set, and use it for both.
            Compare the test accuracies for several shared seeds.""": """The methods have
                directions of different lengths, so this learning rate may be poor for the
                baseline.""",
            """Tune each method's learning rate on the test set. Compare the test accuracies for
            each method's best seed.""": """The test set has then been used for two choices, so its
                accuracies are too high.""",
            """Tune the new method's learning rate on the validation set, and use it for both.
            Compare the test accuracies for one shared seed.""": """The baseline is not tuned, and
                one difference cannot show whether a small gain is random variation.""",
        },
    )


@question(cell="shear-answer", minutes=8, difficulty=2)
def when_the_methods_agree(draw: Draw) -> Instance:
    return proof(
        r"""<<NETWORK>> MGDA chooses the weights of the shortest convex combination of the gradients
        $g_t = \partial \ell_t / \partial \theta$. MGDA-UB chooses the weights of the shortest
        convex combination of the $r_t$.

        Suppose that $JJ^\top = \lambda I$ with $\lambda > 0$. Prove that the weights of MGDA-UB
        also give the shortest convex combination of the $g_t$.""",
        (
            1,
            r"""By the chain rule, $g_t = J^\top r_t$. So for any weights,
            $\sum_t c_t g_t = J^\top r$ with $r = \sum_t c_t r_t$.""",
        ),
        (
            2,
            r"""Its squared length is
            $\lVert J^\top r \rVert^2 = r^\top J J^\top r = \lambda \lVert r \rVert^2$.""",
        ),
        (
            1,
            r"""So the two methods minimize the same function of the weights, up to the positive
            factor $\lambda$. This factor does not change the minimizers.""",
        ),
    )


@question(cell="what-survives", minutes=8, difficulty=3)
def false_step_descent(draw: Draw) -> Instance:
    return proof(
        r"""<<NETWORK>> <<MGDA_UB>> Let the rows of $J$ be linearly independent, and let
        $\bar r \ne 0$. This argument claims that a short step decreases every loss.

        1. The gradient of $\ell_t$ is $g_t = J^\top r_t$, so $g_t^\top d = r_t^\top A \bar r$ with
           $A = JJ^\top$.
        2. We have $r_t^\top \bar r \ge \lVert \bar r \rVert^2 > 0$ for every $t$.
        3. The matrix $A$ is positive definite.
        4. So $r_t^\top A \bar r > 0$, and a short step decreases $\ell_t$.

        Find the first line that does not follow, and say why. Then use the lines before it to prove
        that $\sum_t c_t\, g_t^\top d > 0$.""",
        (1, "Line 4 does not follow."),
        (
            1,
            r"""Positive definite means that $v^\top A v > 0$ for $v \ne 0$, with the same vector on
            both sides. It does not give the sign for two different vectors, even if their inner
            product is positive.""",
        ),
        (
            2,
            r"""By line 1, $\sum_t c_t\, g_t^\top d = \sum_t c_t\, r_t^\top A \bar r =
            \bar r^\top A \bar r$. By line 3, this is positive.""",
        ),
    )
