"""Ambiguous notation: the usual reading is taken, and the other is recorded so that the checker can try it."""


class Choices:
    """`open` collects the readings that were not taken, each named by its description. Those in `flipped` are taken."""

    def __init__(self, flipped: frozenset[str]) -> None:
        self.flipped = flipped
        self.open: set[str] = set()

    def choose(self, usual: bool, yes: str, no: str = "") -> bool:
        """Decide a yes-or-no question whose usual answer is `usual`.

        `yes` and `no` name the two readings. The unusual one is added to `open`, and is taken if it is in `flipped`.
        """
        other = no if usual else yes
        self.open.add(other)
        return usual != (other in self.flipped)
