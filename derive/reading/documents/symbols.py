"""Unicode mathematics that is more than another spelling of one token: scripts, accents, fonts and fractions."""

import unicodedata

from derive.reading.names import ACCENTS

ACCENT_OF = {mark: "\\" + name for name, mark in ACCENTS.items()} | {"\u0305": r"\bar", "\u20d7": r"\mathbf"}
_FONTS = {"DOUBLE-STRUCK": r"\mathbb", "SCRIPT": r"\mathcal", "BOLD": r"\mathbf"}


def script_of(character: str) -> str:
    """`^` for a superscript character, `_` for a subscript, and nothing for any other."""
    return {"<super>": "^", "<sub>": "_"}.get(unicodedata.decomposition(character[0]).partition(" ")[0], "")


def spelled_out(character: str) -> str:
    """LaTeX for one character, or the character itself."""
    if len(character) != 1:
        return character
    if unicodedata.category(character) == "Cf":  # invisible
        return ""
    parts = unicodedata.normalize("NFKD", character).replace("\u2212", "-")
    if "\u2044" in parts:
        return r"\frac{{{}}}{{{}}}".format(*parts.split("\u2044"))
    name = unicodedata.name(character, "").split()
    font = next((command for word, command in _FONTS.items() if word in name), "")
    if font and parts.isalnum():
        return f"{font}{{{parts}}}"
    return parts if all(part.isalnum() or part in ACCENT_OF or part in "+-=()′" for part in parts) else character
