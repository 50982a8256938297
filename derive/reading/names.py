"""Functions on the names of symbols. A name is canonical LaTeX, such as `\\hat{\\mu}`."""

import re
import unicodedata
from functools import lru_cache

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi "
    "rho sigma tau upsilon phi chi psi omega"
)


def _letter(case: str, name: str) -> str:
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


# Each second form of a letter, which is a symbol of its own where a text uses both.
GREEK_VARIANTS = dict(zip("varepsilon varphi vartheta varrho varsigma varpi varkappa".split(), "εφϑϱςϖϰ", strict=True))
GREEK = {
    **GREEK_VARIANTS,
    **{name: _letter("SMALL", name) for name in _GREEK_NAMES.split()},
    **{name.title(): _letter("CAPITAL", name) for name in _GREEK_NAMES.split()},
    "ell": "ℓ",
}
ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "dot": "\u0307", "ddot": "\u0308", "check": "\u030c"}

_FONT = re.compile(r"\\(?:mathbf|boldsymbol|mathrm|mathcal|mathbb)\{([^{}]*)\}")
_SECOND_FONT = re.compile(r"\\(mathscr|mathfrak|underline|vec)\{([^{}]*)\}")
_BOLD = re.compile(r"\\(?:mathbf|boldsymbol)\{([^{}]*)\}")
_ACCENT = re.compile(rf"\\({'|'.join(ACCENTS)})\{{([^{{}}]*)\}}")
_ESTIMATE = re.compile(r"\^\{\*\}$|_\{\\mathrm\{(?:MLE?|MAP|O?LS|WLS|mle|ml|map|ols|opt|ridge)\}\}")
_STEM = re.compile(r"\\?[A-Za-z]+")


@lru_cache(4096)
def bold(name: str) -> str:
    """The bold form of a name: the font goes on the letter, inside any accent."""
    if is_bold(name) or name.startswith(r"\math"):
        return name
    if accent := re.match(rf"\\(?:{'|'.join(ACCENTS)})\{{", name):
        return accent[0] + bold(name[accent.end() :])
    return _STEM.sub(lambda m: rf"\{'boldsymbol' if m[0][0] == chr(92) else 'mathbf'}{{{m[0]}}}", name, count=1)


@lru_cache(4096)
def is_bold(name: str) -> bool:
    return _BOLD.search(name.partition("_")[0]) is not None


@lru_cache(4096)
def light(name: str) -> str:
    """The name without bold type."""
    return _BOLD.sub(r"\1", name)


@lru_cache(4096)
def bold_and_light(name: str) -> tuple[str, ...]:
    """The name, followed by its form in the other weight. Entries of a bold vector are often written light."""
    return tuple(dict.fromkeys((name, bold(name), light(name))))


@lru_cache(4096)
def stem(name: str) -> str:
    """The letter under all decoration: `mu` for a bold, hatted mu."""
    found = _STEM.search(_ACCENT.sub(r"\2", _FONT.sub(r"\1", _SECOND_FONT.sub(r"\2", name))))
    return found[0].removeprefix(r"\var").lstrip("\\") if found else name


@lru_cache(4096)
def under(accent: str, name: str) -> str | None:
    """The name without an accent such as "hat"; None if it does not have that accent."""
    found = re.fullmatch(rf"\\{accent}\{{((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}(.*)", name)
    return found[1] + found[2] if found else None


@lru_cache(4096)
def estimated(name: str) -> str:
    """The parameter that a name estimates: `\\mu` for `\\hat{\\mu}` or `\\mu^{*}`. Any other name is its own."""
    if inner := under("hat", name):
        return re.sub(r"_\{\\mathrm\{[^{}]*\}\}", "", inner)
    return _ESTIMATE.sub("", name)


def identifier(name: str) -> str:
    """A name for JSON and Python: `mu_hat`, `x`, `theta_star`."""
    text = _FONT.sub(r"\1", _SECOND_FONT.sub(r"\2_\1", name))
    while _ACCENT.search(text):
        text = _ACCENT.sub(r"\2_\1", text)
    return re.sub(r"[^A-Za-z0-9]+", "_", text.replace("*", "star").replace("'", "_prime")).strip("_")


@lru_cache(4096)
def readable(name: str) -> str:
    """A name for the terminal: Greek letters and accents as characters."""
    text = _FONT.sub(r"\1", _SECOND_FONT.sub(r"\2_\1", name))
    text = re.sub(r"\\(?!var)([A-Za-z]+)", lambda m: GREEK.get(m[1], m[0]), text)
    while _ACCENT.search(text):
        text = _ACCENT.sub(lambda m: m[2] + ACCENTS[m[1]], text)
    return re.sub(r"[{}\\]", "", text.replace("^{*}", "*"))
