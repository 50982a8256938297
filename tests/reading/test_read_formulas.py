"""Formulas and declarations that could be read in more than one way."""

import pytest

import derive
from derive.reading.blocks import ReadError
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.tree import ONE


def verdicts(text):
    return [step.verdict for step in derive.check(text, format="tex").steps]


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("a^|x|", "a^{|x|}"),
        ("e^-|x| y", "e^{-|x|} y"),
        ("|x^2| y", r"\lvert x^2 \rvert y"),
        ("u^T v (u + v)", "(u^T v) (u + v)"),
    ],
)
def test_two_spellings_are_one_formula(typed, latex):
    assume = "u, v in R^n"
    assert read_formula(typed, assume).tree == read_formula(latex, assume).tree


@pytest.mark.parametrize(
    "assume",
    [
        r"$x_1, \dots, x_n$ are i.i.d. $\mathcal{N}(\mu, \sigma^2)$, sigma > 0",
        r"$x_1, \dots, x_n$ are i.i.d. $\mathcal{N}(\mu, \sigma^2), \sigma > 0$",
        "x_1, ..., x_n are i.i.d. N(mu, sigma^2), sigma > 0",
    ],
)
def test_a_bound_after_a_law_loses_neither(assume):
    facts = read_declarations(assume)
    assert facts["x"].law.name == "normal"
    assert "independent" in facts["x"].traits
    assert [sign for sign, _ in facts[r"\sigma"].bounds] == [">"]


def test_a_bound_after_a_shape_or_a_variance_loses_neither():
    facts = read_declarations(r"A is n \times n, c > 0, X has variance sigma^2, sigma > 1")
    assert facts["A"].shape[0].name == "n"
    assert facts["X"].variance == read_formula("sigma^2").tree
    assert facts["c"].bounds
    assert (">", ONE) in facts[r"\sigma"].bounds


def test_names_in_a_list_share_their_bound():
    facts = read_declarations("a, b > 0")
    assert facts["a"].bounds == facts["b"].bounds != ()


@pytest.mark.parametrize(("formula", "matrices"), [(r"\|L\|_F", "L"), (r"\|Y - XW\|_F^2", "YXW")])
def test_capitals_under_a_frobenius_norm_are_matrices(formula, matrices):
    quantities = read_formula(formula).quantities
    assert all(ONE not in quantities[name].shape for name in matrices)


@pytest.mark.parametrize(
    "formula", ["A" + "^T" * 2000, "f" + "'" * 4000 + "(x)", "x" + "/x" * 2000, r"\log_2(x, y)"], ids=lambda f: f[:8]
)
def test_a_formula_past_reading_is_refused(formula):
    with pytest.raises(ReadError):
        read_formula(formula)


def test_the_moments_of_a_die():
    text = r"Let $X$ be the roll of a fair die. \[ E[X^2] = \frac{91}{6} \] \[ E[X^3] = 70 \]"
    assert verdicts(text) == ["tested", "wrong"]


@pytest.mark.parametrize("assume", ["A is n x n, c > 0", "c > 0, A is n x n", "A is n x n; c > 0"])
def test_a_typed_shape_survives_a_relation_in_the_next_clause(assume):
    assert read_declarations(assume)["A"] == read_declarations(r"A is n \times n")["A"]


def test_a_remainder_is_read_in_a_formula_and_not_taken_for_a_claim():
    assert repr(read_formula(r"2 a \bmod b + 1").tree) == "add(fn:mod(mul(2, a), b), 1)"
    with pytest.raises(ValueError, match="use brackets"):
        read_formula(r"1 + a \bmod b")
    assert [step.verdict for step in derive.check(r"$$17 \equiv 2 \bmod 5$$").steps] == ["undecided"]


def test_an_index_that_is_itself_indexed_runs_over_its_axis():
    formula = read_formula(r"\sum_i Z_{i,y_i}", "Z in R^(n x K)")
    assert repr(formula.tree) == "sum(entry(Z, i, member:y(i)), i, 1, n)"
    assert repr(formula.quantities["y"].facts.bounds) == "(('>=', 1), ('<=', K))"
