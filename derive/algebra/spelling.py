"""A symbol's name as LaTeX that is safe to typeset, even if a user chose the name."""

import re

from derive.reading.names import ACCENTS, GREEK

_COMMANDS = {*GREEK, *ACCENTS, "mathbf", "boldsymbol", "mathrm", "mathcal", "mathbb", "text", "square", "star", "vec"}
_COMMANDS |= {"varepsilon", "vartheta", "varphi", "widehat", "widetilde", "overline", "top", "prime"}
_LETTERS = {letter: name for name, letter in GREEK.items()}
_PLAIN_NAME = re.compile(r"([A-Za-z]+)([0-9]*)((?:_[A-Za-z0-9]+)*)")


def spell(name: str, *, upright_label: bool = False) -> str:
    """LaTeX made of letters, accents and fonts stands as it is; `theta_0` is spelt out; anything else becomes text.

    With `upright_label`, the i of `x_i` is set as text, so that it is not read as an index.
    """
    name = _LETTERS.get(name, name)
    if found := _PLAIN_NAME.fullmatch(name):
        text, marks = _word(found[1]), [found[2], *found[3].split("_")]
        for accent in (mark for mark in marks if mark in ACCENTS):
            text = rf"\{accent}{{{text}}}"
        label = "".join(mark for mark in marks if mark not in ACCENTS)
        if label and not label.isdigit():
            label = rf"\mathrm{{{label}}}" if upright_label else _word(label)
        return f"{text}_{{{label}}}" if label else text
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
