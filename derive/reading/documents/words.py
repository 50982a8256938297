"""In keyboard maths, which runs of letters are words and which are products of symbols."""

import re

from derive.reading.names import ACCENTS, GREEK
from derive.reading.patterns import Lazy

# Functions that may stand before their argument with no bracket.
OPERATORS = frozenset(
    "log ln lg exp sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan det tr max min argmax argmin "
    "lim sqrt sum prod grad int".split()
)
FUNCTIONS = OPERATORS | frozenset(
    "Tr Pr KL sd SD SE Var var Cov cov Corr abs sgn erf vec inv std pdf cdf pmf sup arg mod Exp Bin Ber Poi "
    "Geo MSE RSS SSE SSR SST TSS ESS MLE MAP OLS NLL ELBO ReLU iid".split()
)
# Words that join a sentence: never the name of a quantity.
CONNECTIVES = frozenset(
    "am an as at be by do go he if in is it me my no of oh ok on or so to up us vs we all and any are but can "
    "did for get got had has her his how its let may nor not now off one our out per put say see set she the "
    "too try two use via was who why yes yet you that then thus with when where which hence since because "
    "gives this from der die das und ist mit sei wir von den dem ein zu es el la le de en et un les des est "
    "que por con los las una".split()
)
_SHORT_WORDS = frozenset(
    "add age aim bad bag big bit box boy car cat cut day dog dot due end err etc far few fit fix fun gap hat "
    "hit job key law lie lot low map mix net new odd old opt own pay raw red row run sub six tax ten tie top "
    "val war way win bar fly hot ill man men non obs pop rhs lhs sec sick est avg tot".split()
)
_NAMES = "|".join(sorted(GREEK, key=len, reverse=True))
_ACCENTED = Lazy(rf"({_NAMES}|[A-Za-z])({'|'.join(ACCENTS)})")
_PRODUCT = Lazy(rf"([A-Zdnkpx]?)({_NAMES})((?:{_NAMES})|[A-Zxyw]?)|([a-z]?)(log|ln|exp|sin|cos)({_NAMES}|[xyzpn])")
_NOT_PRODUCTS = frozenset("that what chat That What Chat Meta Pix Xi cosy".split())


def accented(run: str) -> tuple[str, str] | None:
    """The letter and accent of `xbar` or `thetahat`."""
    found = _ACCENTED.fullmatch(run)
    return (found[1], found[2]) if found and run not in _NOT_PRODUCTS else None


def factors(run: str) -> list[str] | None:
    """The parts of a run that holds a Greek name or a function, such as `dtheta` or `xlogx`."""
    found = _PRODUCT.fullmatch(run)
    return [part for part in found.groups() if part] if found and run not in _NOT_PRODUCTS else None


def is_word(run: str) -> bool:
    if run in GREEK or accented(run) or factors(run):
        return False
    if run in FUNCTIONS:
        return True
    lower = run.lower()
    if len(run) < 3 or not (run[1:].islower() or (run.isupper() and len(set(run)) > 4)):
        return False
    if not run.isascii():
        return len(run) > 3 and not re.search(r"[^a-zß-öø-ÿĀ-ž\u0400-\u04ff\u3040-\ud7ff]", lower)
    if len(run) == 3:
        return lower in CONNECTIVES or lower in _SHORT_WORDS
    return bool(re.search("[aeiou]|[^x]y(?!z)", lower)) and lower not in "abcdefgh uvwxyz" and not lower.endswith("dx")
