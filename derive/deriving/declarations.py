"""The variables in some expressions, as their symbols and a context describe them; and the sentences for a script."""

from collections.abc import Iterable
from dataclasses import replace

import sympy as sp

from derive.algebra.nodes import ENTRY, Call, Entry, Law, Member, is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of
from derive.deriving.variables import Domain, Variable, introduction, listed

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def variable_of(expr: sp.Expr, context: Context) -> Variable:
    """A symbol, a square or a typical member, with the bounds that the context puts on it alone."""
    letter = letter_of(expr)
    own = {} if is_matrix(letter) else letter.assumptions0
    signs = [(mark, sp.S.Zero) for trait, mark in _SIGNS.items() if own.get(trait)][:1]
    if own.get("integer") and signs == [(">", 0)]:
        signs = [(">=", sp.S.One)]
    bounds = [(fact.rel_op, fact.rhs) for fact in context.assumptions if _is_bound_on(fact, expr)]
    domain = Domain(tuple(signs), bool(own.get("integer"))).within(Domain(tuple(bounds)))
    traits = context.traits_of(letter)
    return Variable("", expr, domain, traits=traits | {"nonzero"} if own.get("nonzero") and not signs else traits)


def _is_bound_on(fact: sp.Basic, expr: sp.Expr) -> bool:
    if not hasattr(fact, "gts") or fact.rhs.has(letter_of(expr)):
        return False
    typical = isinstance(fact.lhs, sp.Indexed | Entry) and all(place.is_Symbol for place in fact.lhs.args[1:])
    return bool(fact.lhs == expr or typical and not expr.is_Pow and letter_of(fact.lhs) == letter_of(expr))


def letters_in(whole: sp.Basic) -> list[sp.Expr]:
    """Its matrices, vectors and numbers, with each family by one typical member. Sizes and indices are left out."""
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
    """The sentences that introduce a script's symbols, where the script does not write its own."""
    whole = sp.Tuple(*exprs, *context.assumptions, *[law for law in context.random.values() if isinstance(law, Law)])
    defined = {name.body if isinstance(name, Call) else letter_of(name) for name in context.definitions}
    letters = [each for each in letters_in(whole) if letter_of(each) not in defined and r"\hat" not in latex(each)]
    plain = [each for each in letters if letter_of(each) not in context.random or is_matrix(each)]
    counts = [each for each in plain if each.is_Symbol and each.is_integer and each.is_positive]
    plain = [each for each in plain if each not in counts]
    variables = [variable_of(each, context) for each in plain]
    facts = [fact for fact in context.assumptions if not any(_is_bound_on(fact, each) for each in plain)]
    others = [f"${latex(fact)}$" for fact in facts if r"\hat" not in latex(fact)]
    sentences = [introduction([replace(each, traits=each.traits - {"random"}) for each in variables])]
    whole_numbers = "positive integers" if counts[1:] else "a positive integer"
    sentences += [f"Let {listed([f'${latex(each)}$' for each in counts])} be {whole_numbers}."] * bool(counts)
    sentences += _randomness(context, {letter_of(each): each for each in letters})
    return " ".join(filter(None, sentences + [f"Assume {listed(others)}."] * bool(others)))


def _randomness(context: Context, typical: dict[sp.Basic, sp.Basic]) -> list[str]:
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
