"""Variables from the symbols of an expression and a context, and the opening sentences of a script."""

from collections.abc import Iterable
from dataclasses import replace

import sympy as sp

from derive.algebra.nodes import ENTRY, Call, Entry, Law, Member, is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of
from derive.deriving.naming import has_estimate
from derive.deriving.variables import POSITIVE_INTEGERS, Domain, Variable, introduction, is_inequality
from derive.deriving.wording import listed, listed_maths, paragraph

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def variable_of(expr: sp.Expr, context: Context) -> Variable:
    """The record for a symbol, a square or a family's member, from its SymPy assumptions and the context."""
    letter = letter_of(expr)
    assumed = {} if is_matrix(letter) else letter.assumptions0
    signs = [(sign, 0) for name, sign in _SIGNS.items() if assumed.get(name)][:1]
    domain = Domain.of(*signs, integer=bool(assumed.get("integer")))
    domain = POSITIVE_INTEGERS if domain.integer and assumed.get("positive") else domain
    bounds = [(fact.rel_op, fact.rhs) for fact in context.assumptions if _is_bound_on(fact, expr)]
    traits = context.traits_of(letter)
    traits = traits | {"nonzero"} if assumed.get("nonzero") and not signs else traits
    return Variable("", expr, domain.within(Domain.of(*bounds)), traits=traits)


def _is_bound_on(fact: sp.Basic, expr: sp.Expr) -> bool:
    if not is_inequality(fact) or fact.rhs.has(letter_of(expr)):
        return False
    typical = isinstance(fact.lhs, sp.Indexed | Entry) and all(place.is_Symbol for place in fact.lhs.args[1:])
    return bool(fact.lhs == expr or typical and not expr.is_Pow and letter_of(fact.lhs) == letter_of(expr))


def letters_in(whole: sp.Basic) -> list[sp.Expr]:
    """The matrices, vectors and numbers in an expression, in that order, without sizes and indices.

    A family is listed once, by a member with symbolic indices if there is one.
    """
    members = sorted(
        whole.atoms(sp.Indexed, Member),
        key=lambda each: (all(i.is_Symbol for i in each.args[1:]), str(each)),
        reverse=True,
    )
    families = {member.args[0].name: member for member in reversed(members)}
    counts = {
        symbol
        for binder in sp.preorder_traversal(whole)
        for limits in getattr(binder, "limits", ())
        for symbol in limits.free_symbols
    }
    counts |= {
        symbol
        for member in whole.atoms(sp.Indexed, Member, Entry)
        for place in member.args[1:]
        for symbol in place.free_symbols
    }
    counts |= sp.Tuple(*[size for matrix in whole.atoms(sp.MatrixSymbol) for size in matrix.shape]).free_symbols
    others = [
        s
        for s in whole.atoms(sp.Symbol, sp.MatrixSymbol) - {ENTRY}
        if s.name not in families and not (s in counts and s.is_integer)
    ]
    return sorted(
        [*families.values(), *others],
        key=lambda each: (not is_matrix(each) or each.shape[1] == 1, not is_matrix(each), str(each)),
    )


def declarations(exprs: Iterable[sp.Basic], context: Context) -> str:
    """The sentences that declare the symbols of a script which has no `setup` of its own."""
    whole = sp.Tuple(*exprs, *context.assumptions, *[law for law in context.random.values() if isinstance(law, Law)])
    defined = {name.body if isinstance(name, Call) else letter_of(name) for name in context.definitions}
    letters = [each for each in letters_in(whole) if letter_of(each) not in defined and not has_estimate(each)]
    plain = [each for each in letters if letter_of(each) not in context.random or is_matrix(each)]
    counts = [each for each in plain if each.is_Symbol and each.is_integer and each.is_positive]
    plain = [each for each in plain if each not in counts]
    variables = [variable_of(each, context) for each in plain]
    facts = [fact for fact in context.assumptions if not any(_is_bound_on(fact, each) for each in plain)]
    others = [fact for fact in facts if not has_estimate(fact)]
    sentences = [introduction([replace(each, traits=each.traits - {"random"}) for each in variables])]
    whole_numbers = "positive integers" if counts[1:] else "a positive integer"
    sentences += [f"Let {listed_maths(counts)} be {whole_numbers}."] * bool(counts)
    sentences += _random_declarations(context, {letter_of(each): each for each in letters})
    return paragraph(*sentences, f"Assume {listed_maths(others)}." if others else "")


def _random_declarations(context: Context, typical: dict[sp.Basic, sp.Basic]) -> list[str]:
    sentences, names = [], []
    for variable, known in context.random.items():
        name = latex(typical.get(variable, variable))
        names.append(f"${name}$")
        is_family = typical.get(variable, variable) != variable
        subject = f"the ${name}$ be i.i.d." if is_family else f"${name}$ be a random variable"
        if isinstance(known, Law):
            sentences.append(rf"Let {subject} with ${name} \sim {latex(known)}$.")
        else:
            moments = [f"{word} ${latex(value)}$" for word, value in known._asdict().items() if value is not None]
            sentences.append(f"Let {subject}{' with ' * bool(moments)}{' and '.join(moments)}".rstrip(".") + ".")
    return sentences + [f"Assume that {listed(names)} are independent."] * (len(names) > 1)
