"""Numbers as the cells of a small table."""

from typing import Any

_MAX_ENTRIES = 6  # along each axis


def numbers(value: Any, digits: int = 6) -> str:
    """A number, vector or matrix between dollar signs. A longer one gets fewer digits, and is truncated."""
    import numpy as np

    array = np.asarray(value, dtype=float)
    digits, scale = min(digits, 6 if array.size < 3 else 4), float(np.abs(array).max(initial=0))

    def one(number: float) -> str:
        # Rounded twice, so that the last bits, which vary between machines, cannot tip the digits shown.
        steady = 0.0 if abs(number) <= 1e-12 * scale else float(f"{number:.9g}")
        mantissa, _, exponent = f"{steady:.{digits}g}".partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

    def cells(row: Any) -> list[str]:
        return [one(number) for number in row[:_MAX_ENTRIES]] + [r"\dots"] * (len(row) > _MAX_ENTRIES)

    if array.ndim < 2:
        return f"${one(float(array))}$" if array.ndim == 0 else f"$({', '.join(cells(array))})$"
    if array.ndim > 2:
        return ", ".join(numbers(part, digits) for part in array[:2]) + r", $\dots$" * (len(array) > 2)
    rows = [" & ".join(cells(row)) for row in array[:_MAX_ENTRIES]] + [r"\vdots"] * (len(array) > _MAX_ENTRIES)
    return r"$\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}$"
