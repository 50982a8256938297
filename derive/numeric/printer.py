"""Array code as SymPy nodes, and the printer and scheduler that `sympy.lambdify` is given for them."""

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter

Line = tuple[sp.Symbol, sp.Basic]


class Code(sp.Expr):
    """`Code("{} @ {}", a, b)`: one NumPy operation, which SymPy neither reorders nor evaluates.

    Templates are always ours; a user's names arrive only as operands, already made into identifiers.
    """

    is_commutative = True
    is_number = False

    def __new__(cls, template: str | Str, *operands: Any) -> Any:
        text = Str(template) if isinstance(template, str) else template
        return sp.Basic.__new__(cls, text, *[sp.sympify(operand, strict=True) for operand in operands])


def operands_of(template: str, code: sp.Basic) -> tuple[sp.Basic, ...]:
    """The operands, if the code is this operation; otherwise nothing."""
    return tuple(code.args[1:]) if isinstance(code, Code) and code.args[0].name == template else ()


def listed(count: int) -> str:
    """A template for the items of a tuple."""
    return "{}, " * count


class ArrayPrinter(SciPyPrinter):
    """Brackets every operand, then lets Python's own unparser drop the brackets that are not needed."""

    def __init__(self) -> None:
        super().__init__({"strict": True})

    def doprint(self, expr: sp.Basic, assign_to: None = None) -> str:
        try:
            return ast.unparse(ast.parse(self._print(expr), mode="eval"))
        except (SyntaxError, RecursionError):  # Python allows 200 brackets in one another
            raise ValueError("the formula is nested too deeply to be written as Python") from None

    def _print_Code(self, code: Code) -> str:
        return str(code.args[0].name.format(*[f"({self._print(operand)})" for operand in code.args[1:]]))

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number)).replace("inf", "np.inf")

    def _print_Integer(self, number: sp.Integer) -> str:
        return str(number.p) if abs(number.p) < 2**53 else self._print_Float(sp.Float(number, 20))

    def _print_Rational(self, number: sp.Rational) -> str:
        return self._print_Float(sp.Float(number, 20))

    def _print_NumberSymbol(self, number: sp.NumberSymbol) -> str:
        return repr(float(number))

    _print_GoldenRatio = _print_EulerGamma = _print_NumberSymbol

    def _print_Pi(self, _: sp.Expr) -> str:
        return "np.pi"

    def _module_format(self, name: str, register: bool = True) -> str:
        module, _, function = name.rpartition(".")
        short = {"numpy": "np", "scipy.special": "special"}
        if module not in short:
            raise PrintMethodNotImplementedError(name)
        return f"{short[module]}.{function}"


def schedule(
    result: sp.Basic, names: Mapping[sp.Basic, sp.Symbol], fresh: Callable[[], sp.Symbol]
) -> tuple[list[Line], sp.Basic]:
    """Common subexpression elimination: the assignments for whatever is named or used twice, and the result."""
    uses: Counter[sp.Basic] = Counter()
    pending = [result]
    while pending:
        code = pending.pop()
        uses[code] += 1
        if uses[code] == 1:
            pending += code.args
    lines: list[Line] = []
    stored: dict[sp.Basic, sp.Symbol] = {}

    def place(code: sp.Basic) -> sp.Basic:
        if not code.has(Code):
            return code
        if code not in stored:
            operands = [place(operand) for operand in code.args]
            value = Code(*operands) if isinstance(code, Code) else code.func(*operands, evaluate=False)
            if code not in names and (uses[code] == 1 or _is_free(value)):
                return value
            stored[code] = names[code] if code in names else fresh()
            lines.append((stored[code], value))
        return stored[code]

    last = place(result)
    return lines, last


def _is_free(code: sp.Basic) -> bool:
    """Whether the code is the transpose of a name, which costs nothing to repeat."""
    return any(operand.is_Symbol for operand in operands_of("{}.T", code))
