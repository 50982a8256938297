"""What `derive mle` says, and what it refuses."""

import json
import os
import shlex

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import derive
from derive.cli import main

EXPONENTIAL = "'theta exp(-theta x)' --param 'theta > 0' --support 'x > 0'"


@pytest.fixture
def run(capsys, tmp_path):
    def run(arguments, data=None):
        if data is not None:
            (tmp_path / "data.csv").write_text(data)
        status = main(["mle", *shlex.split(arguments), *(["--data", str(tmp_path / "data.csv")] * (data is not None))])
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


def test_json_is_keyed_by_the_names_as_typed(run):
    status, out = run(r"normal --param '\mu real' --param 'sigma^2 > 0' --format json", "height\n1\n2\n6\n")
    report = json.loads(out)
    assert (status, report["closed_form"]) == (0, True)
    assert report["estimate"] == pytest.approx({"mu": 3, "sigma^2": 14 / 3})
    assert report["standard_error"] == pytest.approx({"mu": (14 / 9) ** 0.5, "sigma^2": 14 / 3 * (2 / 3) ** 0.5})
    assert derive.lambdify(report["result"]["sigma^2"])(x=[1, 2, 6]) == pytest.approx(14 / 3)
    assert all(step["reason"] for step in report["steps"])


@pytest.mark.parametrize("text, options", [("wait\n1\n2\n5\n", ""), ("a,b\n7,1\n7,2\n7,5\n", "--column b")])
def test_data_may_come_from_a_pipe(run, text, options):
    reader, writer = os.pipe()
    os.write(writer, text.encode())
    os.close(writer)
    status, out = run(f"{EXPONENTIAL} --data /dev/fd/{reader} {options} --format json")
    os.close(reader)
    assert (status, json.loads(out)["estimate"]) == (0, pytest.approx({"theta": 3 / 8}))


def test_no_closed_form_stops_at_the_score_equations(run):
    report = json.loads(run("beta --format json")[1])
    assert (report["closed_form"], report["result"], "estimate" in report) == (False, {}, False)
    assert sum(step["latex"].endswith("= 0") for step in report["steps"]) == 2


def test_an_undeclared_end_of_a_range_of_counts_is_a_count():
    fit = derive.mle("1/N", "N", "x = 1, ..., N", data=[2, 7, 3])
    assert (fit.estimates, fit.warnings) == ({"N": 7}, [])


def test_a_range_is_found_for_a_density_with_a_minus_sign():
    fit = derive.mle("-p^x/(x ln(1-p))", "p", "x integer >= 1", data=[1, 1, 2, 5])
    assert stats.logser(fit.estimates["p"]).mean() == pytest.approx(9 / 4)


@pytest.mark.parametrize("format", ["tex", "md"])
def test_the_page_passes_the_checker_and_a_flipped_sign_does_not(format):
    page = derive.mle("theta x^(theta - 1)", "theta > 0", "0 < x < 1").render(format)
    assert {step.verdict for step in derive.check(page, format=format).steps} <= {"tested", "given"}
    assert not derive.check(page.replace(r"-\frac{n}{\theta^2}", r"\frac{n}{\theta^2}"), format=format).ok


@pytest.mark.parametrize(
    ("arguments", "data", "words"),
    [
        ("'N(theta, theta)' --param 'theta > 0'", None, "is never positive, so it lies outside the domain"),
        ("'uniform(0, theta)'", None, "ℓ decreases with θ"),
        ("1 --param theta --support 'theta <= x <= theta + 1'", None, "not unique"),
        ("'2 theta exp(-theta x), x > 0' --param 'theta > 0'", None, "does not integrate to 1, but to 2"),
        ("'theta exp(-theta t)' --param theta --support 't > 0'", None, "θ > 0"),
        ("'binom(n, x) p^x (1-p)^(n-x)' --param '0 < p < 1' --support 'x = 0..n'", None, "We observe x₁, …, x_N"),
        ("bernoulli", "H\nH\nH\n", "at an end of the domain"),
    ],
)
def test_the_page_says_why(run, arguments, data, words):
    status, out = run(arguments, data)
    assert status == 0
    assert words in out


@pytest.mark.parametrize(
    ("arguments", "data", "words"),
    [
        ("'exp(-theta x)' --param 'theta > 0' --support 'x > 0'", None, "does not integrate to 1"),
        ("'p (1-p)^x' --param '0 < p < 1' --support 'x integer >= 1'", None, "does not sum to 1"),
        ("'theta exp(-theta x)' --param 'theta real' --support 'x > 0'", None, "the density is negative"),
        (EXPONENTIAL, "wait\n1\n-2\n3\n", "row 3, column 'wait': -2 is outside the support"),
        ("poisson", "1\n2\n2.5\n", "row 3"),
        ("'uniform(0, theta)'", "1\n-1\n", "row 2"),
        ("'x/s exp(-x^2/(2 s))' --param 's > 0' --support 'x >= 0'", "1\n0\n", "row 2"),
        ("bernoulli --param '0 < p < 1'", "0\n0\n", "no maximum"),
        ("'negative binomial'", "2\n3\n2\n3\n", "no maximum"),  # less spread than a Poisson: r grows without bound
        ("'(a+b) exp(-(a+b) x)' --param 'a, b > 0' --support 'x > 0'", "1\n2\n", "no maximum"),
        ("'U(theta, theta + 1)'", "0\n3\n", "no value of the parameters"),
        ("normal", "2\n2\n", "all equal"),
        ("binomial", "2\n3\n", "m needs a value"),
        ("poison", None, "did you mean Poisson"),
        ("'theta exp(-theta x)' --support 'x > 0'", None, "--param"),
        ("'theta exp(-theta x)' --param 'beta > 0' --support 'x > 0'", None, "no parameter beta"),
        ("'binom(N, x) / 2^N' --param 'N integer >= 1' --support 'x = 0..N'", None, "separate values"),
    ],
)
def test_refusals_name_the_cause(run, arguments, data, words):
    status, out = run(arguments, data)
    assert status == 2
    assert words in out


def test_a_closed_end_of_the_domain_can_be_the_estimate():
    assert derive.mle("normal(mu, 1)", "mu >= 0", data=[-1, -2, 1]).estimates == {"mu": 0}
    assert derive.mle("(1 + a x)/2", "-1 <= a <= 1", "-1 < x < 1", data=[0.2, 0.9, 0.5]).estimates == {"a": 1}


def test_the_likeliest_of_several_roots_is_taken():
    sample, grid = np.array([-20, -19, 0, 30, 30.5, 31]), np.linspace(-40, 40, 8001)
    best = grid[stats.cauchy.logpdf(sample[:, None], grid).sum(axis=0).argmax()]
    assert derive.mle("cauchy(theta, 1)", data=sample).estimates["theta"] == pytest.approx(best, abs=0.01)


def test_sympy_expressions_go_in_and_come_out():
    x, p = sp.symbols("x p")
    found = derive.mle(p * (1 - p) ** x, (p > 0) & (p < 1), "x integer >= 0")
    (chance,) = found.information.free_symbols
    assert sp.simplify(found.information - 1 / (chance**2 * (1 - chance))) == 0
    assert found.lambdify()(x=[0, 3, 6]).p == pytest.approx(0.25)


def test_the_information_matrix_is_the_covariance_of_the_scores():
    information = derive.mle("gamma").information
    matrix = sp.lambdify(sorted(information.free_symbols, key=str), information, "scipy")(3.0, 2.0)
    x = np.random.RandomState(0).gamma(3.0, 1 / 2.0, 400_000)
    assert matrix == pytest.approx(np.cov([np.log(x), -x]), rel=0.02)


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(-6, 6))
def test_a_numerical_estimate_does_not_depend_on_the_unit(power):
    sample = np.random.RandomState(1).gamma(2.5, size=40)
    shape, _, scale = stats.gamma.fit(sample, floc=0)
    found = derive.mle("gamma", data=sample * 10.0**power).estimates
    assert found == pytest.approx({"alpha": shape, "beta": 1 / (scale * 10.0**power)}, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("density", "param", "support", "data", "expected"),
    [
        ("normal(100, sigma^2)", "", "", [98, 102], 4),
        ("a 1000^a / x^(a+1)", "a > 0", "x >= 1000", [1000 * np.e], 1),
        ("a / x^(a+1)", "0 < a < 0.2", "x > 1", [np.exp(10)], 0.1),
        ("binomial(4000, p)", "", "", [900, 1100], 0.25),
        ("p^x (1-p)^(1-x)", "p", "x = 0 or 1", [0, 1, 1, 1], 0.75),
    ],
)
def test_a_density_far_from_the_unit_scale_is_still_recognised(density, param, support, data, expected):
    found = derive.mle(density, param, support, data)
    assert (found.closed_form, found.warnings, *found.estimates.values()) == (True, [], pytest.approx(expected))


@pytest.mark.parametrize(
    ("density", "param", "data", "expected"),
    [
        ("normal(0, s^2)", "s >= 1", [0.1, -0.2], 1),
        ("normal(0, s^2)", "s >= 1", [3, -3], 3),
        ("N(theta, theta)", "theta >= 1", [0, 0.5], 1),
    ],
)
def test_a_root_that_may_lie_outside_the_domain(density, param, data, expected):
    assert list(derive.mle(density, param, data=data).estimates.values()) == [pytest.approx(expected)]
