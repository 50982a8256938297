"""A line with an intercept, by sums."""

import numpy as np
import sympy as sp

from derive.script import Derivation, index, rules

n, i = index("n"), index("i")
x, y = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
m, b, t = sp.symbols("m b t", real=True)

fit = Derivation(
    "Fitting a line",
    r"""Let $x_1, \dots, x_n$ be real and not all equal, and let $y_1, \dots, y_n$ be real. Define their means:""",
)
x_bar = fit.define(r"\bar{x}", sp.Sum(x[i], (i, 1, n)) / n)
y_bar = fit.define(r"\bar{y}", sp.Sum(y[i], (i, 1, n)) / n)
fit.say(r"We choose a slope $m \in \mathbb{R}$ and an intercept $b \in \mathbb{R}$ to minimise the squared error:")
error = fit.define("J(m, b)", sp.Sum((y[i] - m * x[i] - b) ** 2, (i, 1, n)))

fit.section("The intercept")
by_b = error.differentiate(b).apply(rules.split_sum).recognising(x_bar, y_bar)
intercept = by_b.set_to_zero().solve_for(b)
fit.say("So the line passes through the point of means.")

fit.section("The slope", "Two sums of deviations from the means will turn up:")
multiply_out = rules.distribute.then(rules.split_sum).because("multiply out")
spread = fit.define("S_{xx}", sp.Sum((x[i] - x_bar.left) ** 2, (i, 1, n)))
s_xx = spread.apply(multiply_out).recognising(x_bar)
s_xy = fit.define("S_{xy}", sp.Sum((x[i] - x_bar.left) * (y[i] - y_bar.left), (i, 1, n)))
s_xy = s_xy.apply(multiply_out).recognising(x_bar, y_bar)
by_m = error.differentiate(m).apply(multiply_out).recognising(x_bar)
slope = by_m.set_to_zero().using(intercept).solve_for(m).recognising(s_xx, s_xy)

fit.section("It is a minimum")
fit.certify(error, by_m, by_b)

fit.section("Numbers", r"At a new input $t \in \mathbb{R}$ we predict")
prediction = fit.define("p(t)", slope.left * t + intercept.left)


def polyfit_slope(x, y):
    return np.polyfit(x, y, 1)[0]


def polyfit_intercept(x, y):
    return np.polyfit(x, y, 1)[1]


def polyfit_prediction(x, y, t):
    return np.polyval(np.polyfit(x, y, 1), t)


data = {"x": np.array([-1, 7, -5, 1.5]), "y": np.array([2.5, -1.5, 4.5, 1.25]), "t": -8}
fit.compute(
    "For the points $(-1, 2.5)$, $(7, -1.5)$, $(-5, 4.5)$ and $(1.5, 1.25)$, and the new input $-8$:",
    data,
    {slope: polyfit_slope, intercept: polyfit_intercept, prediction: polyfit_prediction},
)
fit.plot("The four points and their line.", prediction, (t, -8, 8), data, points=(data["x"], data["y"]))
