"""The commands for models as a user runs them: files, formats, and what they refuse."""

import json
import shlex
import shutil

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import derive
from derive.cli import main

LINE = "'y_i ~ N(w^T x_i, sigma^2)' --param 'w in R^d, sigma^2 > 0'"
MIXTURE = "--param 'pi in R^K, theta in R^K' --latent z"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, data=None):
        if data is not None:
            (tmp_path / "data.csv").write_text(data)
        status = main([*shlex.split(arguments), *["--data", "data.csv"] * (data is not None)])
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


def test_a_model_and_its_data_come_from_files(run, tmp_path):
    (tmp_path / "model.txt").write_text("y_i = w^T x_i + e_i\ne_i ~ N(0, sigma^2)\n")
    data = "X2,Y,X1\n0,1,1\n1,2,1\n2,2,1\n3,4,1\n"
    report = json.loads(run("mle model.txt --param 'w in R^d, sigma^2 > 0' --format json", data)[1])
    assert report["closed_form"] is True
    assert report["estimate"]["w"] == pytest.approx(np.polyfit([0, 1, 2, 3], [1, 2, 2, 4], 1)[::-1])


def test_a_posterior_names_its_family_and_parameters(run):
    command = "posterior 'x_i ~ Poisson(lambda); lambda ~ Gamma(3, 2)' --param lambda --format json"
    report = json.loads(run(command, "x\n1\n4\n")[1])
    assert report["family"] == "gamma"
    assert derive.lambdify(report["parameters"]["shape"])(x=[1, 4]) == 8
    assert report["estimate"] == pytest.approx({"mean": 2, "variance": 0.5})


@pytest.mark.parametrize(
    "command",
    [
        "mle poisson",
        "mle 'x_i ~ Poisson(lambda)' --param lambda",
        "map 'x_i ~ Poisson(lambda); lambda ~ Gamma(3, 2)' --param lambda",
        "posterior 'x_i ~ Poisson(lambda); lambda ~ Gamma(3, 2)' --param lambda",
    ],
)
@pytest.mark.parametrize(
    ("data", "note"),
    [
        ("x\n1\n2\n3\n6\n", "row 5 is taken as data, though it holds the sum of the rows above"),
        ("count\n1\n2\n3\n6\n", "row 5 is taken as data, though it holds the sum of the rows above"),
        (",x\n0,4\n1,2\n2,7\n", "the first column is taken for an index"),
    ],
)
def test_what_the_table_reader_notes_is_shown(run, command, data, note):
    for form in ("text", "tex", "md"):
        assert note in run(f"{command} --format {form}", data)[1]
    (warning,) = json.loads(run(f"{command} --format json", data)[1])["warnings"]
    assert note in warning


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ("map 'x_i ~ Poisson(theta); theta ~ Gamma(2, 1)' --param theta", "theta"),
        (f"em 'z_i ~ Categorical(pi); x_i ~ Poisson(theta_{{z_i}})' {MIXTURE}", "theta"),
        ("moments 'x_1 + x_2' --model 'x_i ~ Poisson(theta)' --estimates theta", "mse"),
        ("maximize 'x y' --wrt x,y --subject-to 'x + y = 10'", "x"),
    ],
)
def test_each_command_reports_its_results(run, arguments, result):
    report = json.loads(run(f"{arguments} --format json")[1])
    assert report["closed_form"] is True
    assert result in report["result"]


def test_a_page_replaces_only_an_unedited_page_of_its_own(run, tmp_path):
    page = tmp_path / "page.tex"
    assert run("grad t^2 --wrt t -o page.tex")[0] == run("grad t^3 --wrt t -o page.tex")[0] == 0
    assert derive.check(page).ok
    page.write_text(edited := page.read_text().replace("Define", "I define"))
    status, said = run("grad t^2 --wrt t -o page.tex")
    assert (status, page.read_text()) == (2, edited)
    assert "would be replaced" in said


@pytest.mark.skipif(not shutil.which("latexmk"), reason="needs latexmk")
def test_a_page_as_a_pdf(run, tmp_path):
    assert run("mle exponential -o page.pdf")[0] == 0
    assert [file.read_bytes()[:5] for file in tmp_path.iterdir()] == [b"%PDF-"]


@pytest.mark.parametrize(
    ("arguments", "data", "words"),
    [
        ("mle 'y_i ~ Bernoulli(sigmoid(b x_i))' --param 'b real'", "x,y\n-1,0\n-2,0\n1,1\n3,1\n", "no maximum"),
        (f"mle {LINE}", "x1,x2,y\n1,2,1\n2,4,3\n3,6,2\n", "invertible"),
        (f"mle {LINE}", "a,y\n1,2\n", "x1, x2"),
        ("mle 'y_i ~ Poisson(lambda t_i)' --param lambda", "t,y\n1,2\n2,-1\n", "row 3"),
        ("mle 'x_i ~ N(a x_{i-1}, 1)' --param a", None, "independent"),
        ("mle 'x_i ~ Poison(a)' --param a", None, "did you mean Poisson"),
        ("mle 'x_i ~ Poisson(a); a ~ Gamma(2, 1)' --param a", None, "derive map"),
        ("mle 'x_i ~ Poisson(a)' --param b", None, "the model has no b"),
        ("posterior 'x_i ~ Poisson(a); a ~ N(1, 1)' --param a", None, "not conjugate"),
        (f"em 'z_i ~ Categorical(pi); x_i ~ Uniform(0, theta_{{z_i}})' {MIXTURE}", None, "support"),
        ("moments 'exp(x_1)' --model 'x_i ~ Uniform(0, a)'", None, "polynomial"),
        ("moments 'max_i x_i' --model 'x_i ~ Poisson(a)'", None, "continuous"),
        ("mle 'x_i ~ Categorical(p, q)' --param 'p, q'", None, "add up to one"),
        ("minimize '||y - X w||^2' --wrt w --assume 'X in R^(n x d), w >= 0'", None, "'w >= 0' cannot be used"),
    ],
)
def test_refusals_name_the_cause(run, arguments, data, words):
    status, said = run(arguments, data)
    assert status == 2
    assert words in said


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("Geometric(1/3)", stats.geom(1 / 3)),
        ("NegativeBinomial(3, 1/4)", stats.nbinom(3, 1 / 4)),
        ("Uniform(1, 4)", stats.uniform(1, 3)),
        ("LogNormal(1, 4)", stats.lognorm(2, scale=np.e)),
        ("HalfNormal(2)", stats.halfnorm(scale=2)),
        ("Gamma(shape=3, scale=2)", stats.gamma(3, scale=2)),
        ("InverseGamma(5, 2)", stats.invgamma(5, scale=2)),
        ("ChiSquared(3)", stats.chi2(3)),
        ("Beta(2, 5)", stats.beta(2, 5)),
        ("Weibull(2, 3)", stats.weibull_min(2, scale=3)),
        ("Rayleigh(2)", stats.rayleigh(scale=2)),
        ("Maxwell(2)", stats.maxwell(scale=2)),
        ("Pareto(5, 2)", stats.pareto(5, scale=2)),
        ("InverseGaussian(2, 3)", stats.invgauss(2 / 3, scale=3)),
        ("Laplace(1, 2)", stats.laplace(1, 2)),
    ],
)
def test_each_family_has_the_moments_that_scipy_gives(law, reference):
    found = derive.moments("1/n sum_i x_i", model=f"x_i ~ {law}").lambdify()(n=4)
    assert found == pytest.approx((reference.mean(), reference.var() / 4))


@pytest.mark.parametrize(
    ("ask", "values", "words"),
    [
        (lambda: derive.mle("x_i ~ Categorical(p)", param="p in R^3"), {"x": [0, 1, 2]}, "x does not meet"),
        (lambda: derive.moments("x_1 + x_2", model="x_i ~ Pareto(a, 1)"), {"a": 1.5}, "a - 2 to be positive"),
        (lambda: derive.posterior("x_i ~ Bernoulli(p); p ~ Beta(1, 1)", param="p"), {"x": [0, 5]}, "x does not meet"),
        (lambda: derive.grad("x^T A x", "x", "A is symmetric"), {"x": [1, 2], "A": [[1, 2], [3, 4]]}, "symmetric"),
        (
            lambda: derive.grad("-y^T log(softmax(z))", "z", "z in R^k, y in R^k, 1^T y = 1"),
            {"z": [1, 2], "y": [1, 1]},
            "do not meet",
        ),
    ],
)
def test_a_function_refuses_values_for_which_its_formula_is_wrong(ask, values, words):
    function = ask().lambdify()
    with pytest.raises(ValueError, match=words):
        function(**values)


@pytest.mark.parametrize(
    ("law", "estimator", "condition"),
    [("Pareto(a, 1)", "x_1", "a > 2"), ("Pareto(a, 1)", "x_1^2", "a > 4"), ("InverseGamma(a, 1)", "x_1", "a > 2")],
)
def test_the_condition_for_a_moment_stands_before_it(capsys, law, estimator, condition):
    assert main(["moments", estimator, "--model", f"x_i ~ {law}"]) == 0
    page = " ".join(capsys.readouterr().out.split())
    assert page.index(condition) < page.index("a - 1")


def test_a_moment_that_the_assumptions_make_infinite_is_refused():
    with pytest.raises(ValueError, match="no finite variance"):
        derive.moments("x_1", model="x_i ~ Pareto(a, 1)", assume="a < 2")


def test_a_law_that_the_estimator_does_not_use_needs_no_moments():
    page = derive.moments("x_1 + x_2", model="x_i ~ N(1, 3); y_i ~ InverseGamma(1, 1)")
    assert page.lambdify()() == (2, 6)


def test_a_part_may_be_used_entry_by_entry():
    page = derive.grad("z = W x; o = softmax(z); -log(o_1)", "W", "W in R^(k x d), x in R^d")
    assert page.lambdify()(W=np.zeros((2, 1)), x=[4]).gradient == pytest.approx(np.array([[-2], [2]]))


def test_least_absolute_deviations_end_at_a_corner():
    rng = np.random.RandomState(0)
    x, y = rng.normal(size=(15, 2)), rng.laplace(size=15)
    found = derive.mle("y_i ~ Laplace(w^T x_i, b)", param="w in R^d, b > 0", data={"x": x, "y": y}).estimates
    corners = [np.linalg.solve(x[[i, j]], y[[i, j]]) for i in range(15) for j in range(i)]
    best = min(corners, key=lambda w: np.abs(y - x @ w).sum())
    assert found["w"] == pytest.approx(best)
    assert found["b"] == pytest.approx(np.abs(y - x @ best).mean())


def test_a_script_cannot_certify_what_is_not_so():
    t = sp.Symbol("t", real=True)
    page = derive.Derivation("A cubic")
    cubic = page.define("f(t)", t**3 - 3 * t)
    with pytest.raises(ValueError, match="convex or concave"):
        page.certify(cubic, cubic.differentiate(t))
    with pytest.raises(ValueError, match="no maximum"):
        page.maximise(cubic, t)


def test_a_certificate_has_the_fields_that_the_manual_names():
    certificate = derive.minimize("||y - X w||^2", "w", "X in R^(n x d), y in R^n, w in R^d").certificate
    assert (certificate.scope, certificate.unique, len(certificate.provisos)) == ("global", True, 1)
