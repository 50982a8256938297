"""The sentences that introduce a script's symbols, where the script does not write its own."""

from collections import defaultdict
from collections.abc import Iterable

import sympy as sp

from derive.algebra.nodes import Call, Law, Member
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of

_KINDS = (  # the first whose assumptions all hold describes a symbol
    (("integer", "positive"), "a positive integer", "positive integers"),
    (("integer", "nonnegative"), "a non-negative integer", "non-negative integers"),
    (("integer",), "an integer", "integers"),
    (("positive",), "positive", "positive"),
    (("negative",), "negative", "negative"),
    (("nonnegative",), "non-negative", "non-negative"),
    (("nonzero",), "nonzero", "nonzero"),
    ((), "real", "real"),
)


def declarations(exprs: Iterable[sp.Basic], context: Context) -> str:
    whole = sp.Tuple(*exprs, *context.assumptions, *[law for law in context.random.values() if isinstance(law, Law)])
    defined = {name.body if isinstance(name, Call) else letter_of(name) for name in context.definitions}
    families = {member.args[0]: member for member in sorted(whole.atoms(sp.Indexed, Member), key=str, reverse=True)}
    matrices = whole.atoms(sp.MatrixSymbol) - defined
    sizes = sp.Tuple(*[size for matrix in matrices for size in matrix.shape]).free_symbols
    labels = {family.name for family in families}
    scalars = {s for s in whole.free_symbols | sizes if s.is_Symbol and s.name not in labels} - defined
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for symbol in sorted(scalars | {family for family in families if family not in matrices}, key=str):
        kind = next(kind for kind in _KINDS if all(symbol.assumptions0.get(trait) for trait in kind[0]))
        if symbol not in context.random:
            groups[kind[1:]].append(f"${latex(families.get(symbol, symbol))}$")
    sentences = [f"Let {listed(names)} be {words[len(names) > 1]}." for words, names in groups.items()]
    for matrix in sorted(matrices, key=str):
        space = r" \times ".join(latex(size) for size in matrix.shape[: 1 if matrix.shape[1] == 1 else 2])
        traits = " be symmetric positive definite" * (matrix in context.definite)
        sentences.append(rf"Let ${latex(families.get(matrix, matrix))} \in \mathbb{{R}}^{{{space}}}${traits}.")
    sentences += _randomness(context, families)
    facts = [f"${latex(fact)}$" for fact in context.assumptions if r"\hat" not in latex(fact)]
    return " ".join(sentences + [f"Assume {listed(facts)}."] * bool(facts))


def _randomness(context: Context, families: dict[sp.Basic, sp.Basic]) -> list[str]:
    sentences, names = [], []
    for variable, known in context.random.items():
        name = latex(families.get(variable, variable))
        names.append(f"${name}$")
        subject = f"the ${name}$ be i.i.d." if variable in families else f"${name}$ be a random variable"
        if isinstance(known, Law):
            sentences.append(rf"Let {subject} with ${name} \sim {latex(known)}$.")
        else:
            moments = [f"{word} ${latex(value)}$" for word, value in known._asdict().items() if value is not None]
            sentences.append(f"Let {subject}{' with ' * bool(moments)}{' and '.join(moments)}".rstrip(".") + ".")
    return sentences + [f"Assume that {listed(names)} are independent."] * (len(names) > 1)


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
