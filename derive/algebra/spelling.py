"""A symbol's name as LaTeX that is safe to typeset, whoever chose the name."""

import re

from derive.reading.names import ACCENTS, GREEK

_COMMANDS = {*GREEK, *ACCENTS, "mathbf", "boldsymbol", "mathrm", "mathcal", "mathbb", "text", "square", "star", "vec"}
_COMMANDS |= {"varepsilon", "vartheta", "varphi", "widehat", "widetilde", "overline", "top", "prime"}
_LETTERS = {letter: name for name, letter in GREEK.items()}
_PLAIN_NAME = re.compile(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?")


def spell(name: str) -> str:
    """LaTeX made of letters, accents and fonts stands as it is; `theta_0` is spelt out; anything else becomes text."""
    name = _LETTERS.get(name, name)
    if found := _PLAIN_NAME.fullmatch(name):
        word, script = found[1], found[2] or found[3]
        if script in ACCENTS:
            return rf"\{script}{{{_word(word)}}}"
        return _word(word) + (f"_{{{script if script.isdigit() else _word(script)}}}" if script else "")
    if _is_harmless(name):
        return name
    return rf"\mathrm{{{re.sub(r'[^A-Za-z0-9]+', '.', name)}}}"


def _word(word: str) -> str:
    if word in GREEK:
        return "\\" + word
    return word if len(word) == 1 else rf"\mathrm{{{word}}}"


def _is_harmless(name: str) -> bool:
    if not set(re.findall(r"\\([A-Za-z]*)", name)) <= _COMMANDS or "^^" in name:
        return False
    while (flatter := re.sub(r"\{([^{}]*)\}", r" \1 ", name)) != name:
        name = flatter
    return re.fullmatch(r"[A-Za-z0-9\\_^*'(),.+\- ]+", name) is not None
