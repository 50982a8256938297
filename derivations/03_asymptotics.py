"""Maximum likelihood in large samples."""

import sympy as sp

from derive.script import Call, Derivation, Expectation, Group, Law, Variance, index, laws, rules

n, i = index("n"), index("i")
x, f = sp.IndexedBase("x", real=True), sp.Symbol("f", positive=True)
X, Y, Z, mu = sp.symbols("X Y Z mu", real=True)
theta, sigma = sp.symbols("theta sigma", positive=True)
coin, bell = Law("bernoulli", theta), Law("normal", mu, sigma**2)

theory = Derivation(
    "Maximum likelihood in large samples",
    r"""We model real data $x_1, \dots, x_n$ as independent draws from a density with a parameter $\theta$. Let $f$ be
    that density, a positive function. The likelihood is""",
    assume=[theta < 1],
    random={X: coin, Y: bell},
)
likelihood = theory.define(r"L(\theta)", sp.Product(Call(f, x[i], theta), (i, 1, n)))
theory.say(r"and the estimate $\hat{\theta}$ maximises it, or equally its logarithm:")
theory.consider(sp.log(likelihood.left)).using(likelihood).apply(rules.log_of_product)
theory.say(
    r"""We cite three results, which hold for smooth, identifiable models with the true parameter inside its range.
    They use the Fisher information $I(\theta)$, the expected negative second derivative of the log-likelihood of one
    observation. First, the estimate is consistent: it converges in probability to the true value. Second, it is
    asymptotically normal: $(\hat{\theta} - \theta) / \mathrm{se}$ tends to a standard Gaussian, where the standard
    error $\mathrm{se}$ is $1 / \sqrt{n I(\theta)}$. Third, it is efficient: no regular estimator has a smaller
    asymptotic variance."""
)


def information(name, log_density, parameter, key):
    curvature = log_density.differentiate(parameter).differentiate(parameter)
    theory.say("The information and the standard error are")
    line = theory.define(name, -Expectation(curvature.left)).using(curvature)
    line = line.attempt(rules.take_moments, rules.factor).conclude(f"information_{key}")
    return theory.consider(sp.sqrt(Group(1 / (n * line.left)))).using(line)


theory.section("A coin", r"Let $X \sim \mathrm{Bernoulli}(\theta)$ with $\theta \in (0, 1)$. Its log-likelihood is")
one_flip = theory.define(r"\ell(\theta)", sp.log(laws.density(coin, X))).apply(rules.split_log)
standard_error = information(r"I(\theta)", one_flip, theta, "theta")

theory.section("A Gaussian", r"Let $Y \sim \mathcal{N}(\mu, \sigma^2)$ with $\sigma > 0$. Its log-likelihood is")
one_draw = theory.define(r"\ell(\mu, \sigma)", sp.log(laws.density(bell, Y))).apply(rules.split_log)
information(r"I(\mu)", one_draw, mu, "mu")
information(r"I(\sigma^2)", one_draw, sigma**2, "sigma2")

theory.section("Numbers")
theory.simulate(
    """We flip a coin with chance 0.3 of heads 2000 times, and divide the estimate's error by the derived standard
    error. If the theory holds, this ratio $Z$ is close to a standard Gaussian:""",
    lambda generator: (generator.binomial(2000, 0.3) / 2000 - 0.3) / standard_error.evaluate(theta=0.3, n=2000),
    {},
    theory.claim(Expectation(Z), 0),
    theory.claim(Variance(Z), 1),
    plot="The standardised error of the estimate.",
)
