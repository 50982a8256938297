"""Where notation can be read in two ways, one is usual and the other stays open."""


class Choices:
    """`open` lists the readings that were passed over, in words. Those in `flipped` are taken instead."""

    def __init__(self, flipped: frozenset[str]) -> None:
        self.flipped = flipped
        self.open: set[str] = set()

    def choose(self, usual: bool, yes: str, no: str = "") -> bool:
        other = no if usual else yes
        self.open.add(other)
        return usual != (other in self.flipped)
