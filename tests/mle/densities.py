"""Textbook densities as users type them, each with an independent log-density and a way to draw a sample."""

# ruff: noqa: E501  (a table reads best with one case on a line)

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats


class Case(NamedTuple):
    density: str
    param: str  # one --param between each pair of semicolons
    support: str
    truth: dict[str, float]
    law: Callable  # of the parameters: anything with `rvs`, and `logpdf` or `logpmf`
    closed_form: bool = True
    assume: str = ""

    def sample(self, size=60):
        return np.asarray(self.law(*self.truth.values()).rvs(size=size, random_state=np.random.RandomState(7)), float)

    def direct_maximum(self, sample):
        """By Nelder-Mead from the true values, restarted so that it also creeps into corners."""

        def loss(values):
            try:
                law = self.law(*values)
            except ValueError:
                return np.inf
            total = (law.logpmf if hasattr(law.dist, "logpmf") else law.logpdf)(sample).sum()
            return -total if np.isfinite(total) else np.inf

        best = list(self.truth.values())
        with np.errstate(all="ignore"):
            for _ in range(2):
                best = optimize.minimize(loss, best, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-9}).x
        return dict(zip(self.truth, best, strict=True))


class Custom:
    """A law that SciPy lacks, with samples from any law on the same support."""

    dist = None

    def __init__(self, density, like):
        self.logpdf, self.rvs = lambda x: np.log(density(x)), like.rvs


def _table(t):
    return Custom(lambda x: np.array([2 * t, t, 2 * (1 - t), 1 - t])[x.astype(int)] / 3, stats.randint(0, 4))


# fmt: off
CASES = {
    "geometric from zero": Case("p*(1-p)^x", "0 < p < 1", "x integer >= 0", {"p": 0.3}, lambda p: stats.geom(p, loc=-1)),
    "geometric by its mean": Case(r"\frac{1}{1+\mu}\left(\frac{\mu}{1+\mu}\right)^x", r"\mu > 0", "x = 0, 1, 2, ...", {"mu": 2}, lambda m: stats.geom(1 / (1 + m), loc=-1)),
    "geometric by its rate": Case("(1-e^(-lambda)) e^(-lambda x)", "lambda > 0", "x in N_0", {"lambda": 0.5}, stats.planck),
    "binomial": Case(r"\binom{10}{x} \theta^x (1-\theta)^{10-x}", "theta in (0, 1)", "x in {0, 1, ..., 10}", {"theta": 0.35}, lambda t: stats.binom(10, t)),
    "negative binomial, known r": Case("C(x+r-1, x) p^r (1-p)^x", "0<p<1", "x is a non-negative integer", {"p": 0.4}, lambda p: stats.nbinom(3, p), assume="r = 3"),
    "Bernoulli by its log-odds": Case("exp(eta x)/(1 + exp(eta))", "eta real", "x in {0,1}", {"eta": 0.5}, lambda e: stats.bernoulli(1 / (1 + np.exp(-e)))),
    "Poisson by its log": Case("exp(theta*x - exp(theta))/x!", "theta in R", "x = 0,1,2,...", {"theta": 1}, lambda t: stats.poisson(np.exp(t))),
    "table": Case(r"\begin{cases} 2\theta/3 & x = 0 \\ \theta/3 & x = 1 \\ 2(1-\theta)/3 & x = 2 \\ (1-\theta)/3 & x = 3 \end{cases}", "0 <= theta <= 1", "", {"theta": 0.5}, _table),
    "genotypes": Case(r"\begin{cases} q^2 & x = 0 \\ 2q(1-q) & x = 1 \\ (1-q)^2 & x = 2 \end{cases}", "0<q<1", "", {"q": 0.4}, lambda q: stats.binom(2, 1 - q)),
    "beta, one shape known": Case("beta(theta, 2)", "", "", {"theta": 3}, lambda t: stats.beta(t, 2)),
    "power": Case("theta x^(theta-1)", "theta > 0", "0 < x < 1", {"theta": 2.5}, stats.powerlaw),
    "power, shifted": Case(r"f(x;\theta) = (\theta+1) x^\theta", "theta > -1", "x in [0, 1]", {"theta": 1}, lambda t: stats.powerlaw(t + 1)),
    "power, reciprocal": Case("(1/θ) x^((1-θ)/θ)", "θ > 0", "0<x<1", {"θ": 0.6}, lambda t: stats.powerlaw(1 / t)),
    "Pareto, known scale": Case("alpha/x^(alpha+1)", "alpha > 0", "x >= 1", {"alpha": 3}, stats.pareto),
    "Lomax": Case("a*(1+x)**(-a-1)", "a positive", "x > 0", {"a": 3}, stats.lomax),
    "exponential by its mean": Case(r"\frac{1}{\beta} e^{-x/\beta}", r"\beta > 0", r"x \ge 0", {"beta": 4}, lambda b: stats.expon(scale=b)),
    "Rayleigh": Case("x/sigma^2*exp(-x^2/(2*sigma^2))", "sigma > 0", "x > 0", {"sigma": 2}, lambda s: stats.rayleigh(scale=s)),
    "Maxwell": Case("maxwell", "", "", {"a": 1.5}, lambda a: stats.maxwell(scale=a)),
    "Weibull, known shape": Case("3 x^2/lam^3 * exp(-(x/lam)^3)", "lam > 0", "x > 0", {"lam": 2}, lambda s: stats.weibull_min(3, scale=s)),
    "gamma, known shape": Case("gamma(3, rate)", "", "", {"rate": 2}, lambda r: stats.gamma(3, scale=1 / r)),
    "normal by its precision": Case("sqrt(tau/(2 pi)) exp(-tau (x-mu)^2/2)", "mu real; tau > 0", "x real", {"mu": 1, "tau": 0.5}, lambda m, t: stats.norm(m, t**-0.5)),
    "log-normal": Case(r"\frac{1}{x\sigma\sqrt{2\pi}} \exp\left(-\frac{(\ln x-\mu)^2}{2\sigma^2}\right)", r"\mu \in \mathbb{R}; \sigma^2 > 0", "x > 0", {"mu": 0.5, "sigma^2": 0.6}, lambda m, v: stats.lognorm(v**0.5, scale=np.exp(m))),
    "inverse Gaussian": Case("Inverse Gaussian", "", "", {"mu": 2, "lambda": 3}, lambda m, s: stats.invgauss(m / s, scale=s)),
    "normal, mean and ratio": Case("normal(mu, c^2 mu^2)", "mu > 0; c > 0", "", {"mu": 5, "c": 0.2}, lambda m, c: stats.norm(m, c * m)),
    "normal, variance equal to mean": Case("exp(-(x-theta)^2/(2 theta))/sqrt(2 pi theta)", "theta > 0", "-inf < x < inf", {"theta": 3}, lambda t: stats.norm(t, t**0.5)),
    "normal, deviation equal to mean": Case("N(theta, theta^2)", "theta > 0", "", {"theta": 2}, lambda t: stats.norm(t, t)),
    "Lindley": Case("theta^2/(1+theta) (1+x) e^(-theta x)", "theta > 0", "x > 0", {"theta": 1}, lambda t: Custom(lambda x: t**2 / (1 + t) * (1 + x) * np.exp(-t * x), stats.gamma(1.5))),
    "normal, mean at least 1": Case("normal(mu, 1)", "mu >= 1", "", {"mu": 1.5}, lambda m: stats.norm(m if m >= 1 else np.nan)),
    "Laplace scale": Case("exp(-|x|/b)/(2b)", "b > 0", "x in R", {"b": 2}, lambda b: stats.laplace(0, b)),
    "Laplace": Case("laplace", "", "", {"mu": 1, "b": 2}, stats.laplace),
    "uniform from zero": Case("1/theta", "theta > 0", "0 <= x <= theta", {"theta": 3}, lambda t: stats.uniform(0, t)),
    "uniform": Case("1/(b-a)", "a real; b > a", "a <= x <= b", {"a": -1, "b": 2}, lambda a, b: stats.uniform(a, b - a)),
    "uniform with ends in no stated order": Case("1/(b-a)", "a real; b real", "a <= x <= b", {"a": -1, "b": 2}, lambda a, b: stats.uniform(a, b - a)),
    "uniform by its centre": Case("1/(2 w)", "mu real; w > 0", "mu - w <= x <= mu + w", {"mu": 5, "w": 2}, lambda m, w: stats.uniform(m - w, 2 * w)),
    "uniform by its width": Case("U(a, a + w)", "a; w > 0", "", {"a": 5, "w": 2}, stats.uniform),
    "uniform about zero": Case(r"\frac{1}{2\theta}", "theta > 0", "|x| <= theta", {"theta": 2}, lambda t: stats.uniform(-t, 2 * t)),
    "uniform to twice": Case("1/theta", "theta > 0", "theta < x < 2 theta", {"theta": 2}, lambda t: stats.uniform(t, t)),
    "discrete uniform": Case("1/N", "N integer >= 1", "x = 1, ..., N", {"N": 20}, lambda n: stats.randint(1, np.floor(n) + 1)),
    "ramp": Case(r"\begin{cases} 2x/\theta^2 & 0 \le x \le \theta \\ 0 & \text{otherwise} \end{cases}", "theta > 0", "", {"theta": 2}, lambda t: stats.powerlaw(2, scale=t)),
    "shifted exponential": Case("theta_1 exp(-theta_1 (x - theta_2))", "theta_1 > 0; theta_2 real", "x >= theta_2", {"theta_1": 2, "theta_2": 1}, lambda r, a: stats.expon(a, 1 / r)),
    "Pareto": Case(r"\frac{\alpha x_m^\alpha}{x^{\alpha+1}}", r"\alpha > 0; x_m > 0", "x >= x_m", {"alpha": 3, "x_m": 2}, lambda a, m: stats.pareto(a, scale=m)),
    "gamma": Case("x^(k-1) exp(-x/theta) / (Gamma(k) theta^k)", "k > 0; theta > 0", "x > 0", {"k": 2.5, "theta": 40}, lambda k, t: stats.gamma(k, scale=t), False),
    "beta": Case("x^(a-1) (1-x)^(b-1) / B(a,b)", "a, b > 0", "0 < x < 1", {"a": 2, "b": 5}, stats.beta, False),
    "Weibull": Case("weibull", "", "", {"k": 1.7, "lambda": 300}, lambda k, s: stats.weibull_min(k, scale=s), False),
    "Cauchy location": Case("1/(pi (1 + (x-theta)^2))", "theta", "x real", {"theta": 10}, stats.cauchy, False),
    "logistic": Case("logistic", "", "", {"mu": -3, "s": 0.5}, stats.logistic, False),
    "Gumbel": Case("gumbel", "", "", {"mu": 1000, "s": 20}, stats.gumbel_r, False),
    "truncated Poisson": Case("lambda^x/(x! (e^lambda - 1))", "lambda > 0", "x = 1, 2, 3, ...", {"lambda": 2}, lambda r: Custom(lambda x: stats.poisson.pmf(x, r) / (1 - np.exp(-r)), stats.poisson(1.5, loc=1)), False),
    "logarithmic series": Case("-p^x/(x ln(1-p))", "0 < p < 1", "x integer >= 1", {"p": 0.6}, stats.logser, False),
    "muon decay": Case("(1 + alpha x)/2", "-1 <= alpha <= 1", "-1 <= x <= 1", {"alpha": 0.2}, lambda a: Custom(lambda x: (1 + a * x) / 2, stats.uniform(-0.9, 1.9)), False),
    "negative binomial": Case("negative binomial", "", "", {"r": 3, "p": 0.3}, stats.nbinom, False),
}
# fmt: on
