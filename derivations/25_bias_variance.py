"""The bias-variance decomposition."""

import sympy as sp

from derive.script import Derivation, Expectation, Group, rules

f, m, noise, prediction = sp.symbols(r"f m epsilon \hat{f}", real=True)
sigma, tau = sp.symbols("sigma tau", positive=True)

model = Derivation(
    "The bias-variance decomposition",
    r"""Fix an input, at which the true function has the constant value $f$. The noise $\epsilon$ has mean $0$ and
    variance $\sigma^2$. Our prediction depends on the training set, so $\hat{f}$ is a random variable with mean $m$ and
    variance $\tau^2$, independent of $\epsilon$. A new label is""",
    random={noise: rules.Moments(0, sigma**2), prediction: rules.Moments(m, tau**2)},
)
label = model.define("y", f + noise)

model.say("First we separate the noise from the error of the prediction:")
miss = Group(f - prediction)
error = model.consider(Expectation((label.left - prediction) ** 2)).using(label)
error = error.rewrite(Expectation(miss**2 + 2 * noise * miss + noise**2), "expand the square")
error = error.apply(rules.linearity, rules.independence, rules.known_moments)

model.say("Then we split each mean square into a variance and a squared mean:")
error = error.apply(rules.second_moment, rules.linearity.then(rules.scale_variance).because("$f$ is constant"))
error = error.apply(rules.known_moments).conclude("error")
model.say(
    r"""The three parts are the squared bias $(f - m)^2$, the variance $\tau^2$ of the prediction, and the noise
    $\sigma^2$, which no model can remove."""
)


def squared_error(generator):
    shrunk_mean = 0.8 * generator.normal(2, 1, size=4).mean()
    return (generator.normal(2, 1) - shrunk_mean) ** 2


model.section("Numbers")
model.simulate(
    """The true value is 2 and the noise has unit variance. We predict 0.8 times the average of four labels, which is
    centred on 1.6 with standard deviation 0.4:""",
    squared_error,
    {"f": 2, "sigma": 1, "m": 1.6, "tau": 0.4},
    error,
)
