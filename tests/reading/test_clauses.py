"""The declarations of a request are understood whole, or refused with the clause at fault."""

import pytest

import derive
from derive.reading.clauses import read_clauses
from derive.reading.formulas import read_declarations, read_formula, read_request


@pytest.mark.parametrize(
    "clauses",
    [
        ["x, y real", "x + y = 1"],
        ["X in R^(n x d)", "A and B are symmetric and invertible", "0 < p < 1"],
        ["x = 0, 1, 2, ...", "a > 0"],
        ["p is between a and b", "q > 0"],
        ["A is symmetric, positive definite", "X is an n x d matrix"],
        ["x_1, ..., x_n are i.i.d. N(mu, sigma^2)", "sigma > 0"],
        ["x_i > 0 for all i", "rate > 0", "y is one-hot", "X^T X is invertible"],
    ],
)
@pytest.mark.parametrize("between", [", ", "; ", " and ", "\n"])
def test_text_is_cut_into_its_clauses(clauses, between):
    assert [clause.text for clause in read_clauses(between.join(clauses))] == clauses


@pytest.mark.parametrize(
    "clause",
    [
        "gibberish here",
        "b > 0 roughly",
        "A is negative definite",
        "A is not symmetric but invertible",
        "A is almost symmetric",
        "X has linearly dependent columns",
        "X has rank 1",
        "p sums to 2",
        "v is an eigenvector of A",
        "x > 0 or x < -1",
        "x > 0 if y > 0",
        "x in C",
        "x in [0, 1] U [2, 3]",
        "x ~ Foo(c)",
        "y = X w in R^n",
        "sigma^2 in [1, 4]",
        "x + y",
    ],
)
@pytest.mark.parametrize("around", ["{}", "a > 0, {}", "{}; a > 0"])
def test_a_clause_that_is_not_taken_whole_is_quoted(clause, around):
    with pytest.raises(ValueError) as refusal:
        read_clauses(around.format(clause))
    assert clause in str(refusal.value)


def test_two_shapes_for_one_name_are_refused():
    with pytest.raises(ValueError, match=r"'w in R\^n'.*'w in R\^d'"):
        read_clauses("w in R^d, w in R^n")


def test_a_name_alone_is_a_clause_only_on_request():
    found = read_clauses("a, b > 0, sigma^2", bare=True)
    assert [[(name.name, name.squared) for name in clause.names] for clause in found] == [
        [("a", False), ("b", False)],
        [(r"\sigma", True)],
    ]
    with pytest.raises(ValueError, match="sigma"):
        read_clauses("a, b > 0, sigma^2")


@pytest.mark.parametrize(
    ("formula", "declared", "clause"),
    [
        ("x^2 + y^2", "x, y real", "x + y = 1"),
        ("x^2 + y^2", "x, y real", "x + y <= c"),
        ("||w||^2", "w in R^d", "y = X w"),
        ("h^2", "h = x - 1", "h > 0"),
        ("n x", "x real", "n = 3"),
    ],
)
def test_a_relation_is_returned_as_a_condition_or_refused(formula, declared, clause):
    assume = f"{declared}, {clause}"
    assert [condition.clause.text for condition in read_request(formula, assume).conditions] == [clause]
    with pytest.raises(ValueError) as refusal:
        read_formula(formula, assume)
    assert clause in str(refusal.value)


def test_a_definition_that_the_formula_uses_is_written_out():
    assert read_formula("h^2", "h = 2 u, u = x + 1").tree == read_formula("(2 (x + 1))^2").tree


def test_a_one_hot_vector_says_so():
    assert "one-hot" in read_declarations("y in R^k, y one-hot")["y"].traits


def test_check_uses_a_short_form_and_refuses_what_it_cannot_read():
    text = r"\[ \sqrt{x^2} = x \]"
    assert [step.verdict for step in derive.check(text, assume="x = -1, 1").steps] == ["wrong"]
    assert [step.verdict for step in derive.check(text, assume="x = 0, 1").steps] == ["tested"]
    with pytest.raises(ValueError, match="gibberish here"):
        derive.check(text, assume="x > 0, gibberish here")
