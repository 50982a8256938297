"""Split the text of a statistical model into statements. Names of families are not looked up here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from derive.reading.blocks import ReadError
from derive.reading.documents import limits
from derive.reading.documents.sources import load

_DRAWN = r"\\(?:overset|stackrel)\s*\{(?:[^{}]|\{[^{}]*\})*\}\s*\{?\\sim\b\}?|\\sim\b|[~∼]"
_INDEPENDENT = r"(?:\\text\w*\{ *)?(?:i\.?i\.?d\.?|independent(?:ly)?|ind\.?)(?: *\})?"
_FOR = r"(?:,|\\q?quad|\bfor(?: all| each)?\b|\\text\{ *for *\})[\s,]*"
_RANGE = _FOR + r"([ijklnt])\s*=\s*1\s*,?\s*(?:2\s*,\s*)?(?:\.{2,3}|…|\\[lc]?dots)\s*,?\s*(\w|\d+)\s*$"
_LOG = r"\\?(?:log|ln)"
_NAME = r"(?P<name>\\?[^\W\d_]+(?:_\w|_\{\w\})?)"
_LINKS = {  # a left side, and the function that undoes it
    rf"{_LOG}[ (]*{_NAME}[ )]*": "exp",
    rf"(?:\\\w+\{{)?\\?logit\}}?[ (]*{_NAME}[ )]*": "sigmoid",
    rf"{_LOG}[ (]*(?:\\frac\{{)?{_NAME}(?: */ *\(|\}}\{{) *1 *- *(?P=name)[ )}}]*": "sigmoid",
}
_MARKUP = (
    r"\$|\\\[|\\\]|&|\\(?:left|right|[bB]igg?[lr]?)(?![a-z])|\\(?:begin|end)\{(?:align|gather|equation)\w*\*?\}|\\[,!]"
)


@dataclass(frozen=True)
class ModelStatement:
    """`left ~ family(arguments)`; or `left = arguments[0]`, with no family."""

    text: str  # as it was typed
    left: str
    family: str
    arguments: tuple[str, ...]
    given: tuple[str, ...] = ()  # what stands after a bar on the left
    count: tuple[str, str] | None = None  # from "i = 1, ..., m": the index, and how far it runs

    @property
    def listed(self) -> tuple[str, ...]:
        """The entries of a last argument such as `[p, 1 - p]`; none if it is no list."""
        bracketed = re.fullmatch(r"(?:\w+\s*=\s*)?[(\[](.*)[)\]]", self.arguments[-1])
        entries = _split(bracketed[1], ",") if bracketed else []
        return tuple(map(str.strip, entries)) if entries[1:] else ()

    def refused(self, why: str) -> ReadError:
        return ReadError(f"'{self.text}' cannot be used: {why}")


def text_of(model: str | Path) -> str:
    """The text of a model, which is read from a file if `model` names one."""
    is_name = (
        isinstance(model, Path) or not re.search(r"[~=∼\n(]", model) and re.search(r"\.(?:txt|tex|md|model)$", model)
    )
    return (
        load(Path(model), limits.FILE_BYTES)
        if is_name or len(str(model)) < 200 and Path(model).is_file() and "." in str(model)
        else str(model)
    )


def states_laws(text: str) -> bool:
    return re.search(_DRAWN, text) is not None


def read_statements(text: str, latent: str = "") -> list[ModelStatement]:
    """The statements of a model. A mixture becomes a categorical law for `latent`, and one law for each component."""
    lines = re.sub(r"(?m)^\s*[%#].*", "", "\n".join(text.splitlines()))
    return [statement for part in _parts(lines) for statement in _statements(part, latent)]


def _parts(text: str) -> Iterator[str]:
    """The text of each statement. One ends at a semicolon or line end, or at a comma or "and" before another."""
    for line in _split(re.sub(r"\\\\|\n", ";", text), r"(?<!\\);"):
        pending = ""
        for piece in _split(line, r",|\b(?:and|where|with)\b", keep=True):
            starts = re.search(rf"{_DRAWN}|=(?! *1 *(?:$|\.\.))", re.sub(r"\(.*\)", "", piece)) and re.search(
                rf"{_DRAWN}|=", pending
            )
            if starts:
                yield pending.strip()
            pending = re.sub(r"^\s*(?:,|and|where|with)\b|^\s*,", "", piece) if starts else pending + piece
        if re.sub(_MARKUP, "", pending).strip(" .,"):
            yield pending.strip()


def _split(text: str, separator: str, *, keep: bool = False) -> list[str]:
    """Split at separators outside brackets. With `keep`, each piece starts with the separator before it."""
    pieces, depth, start = [], 0, 0
    for found in re.finditer(rf"[(\[{{]|[)\]}}]|(?P<cut>{separator})", text):
        if found["cut"] is None:
            depth += 1 if found[0] in "([{" else -1
        elif depth <= 0:
            pieces.append(text[start : found.start()])
            start = found.start() if keep else found.end()
    return [*pieces, text[start:]]


def _statements(typed: str, latent: str) -> list[ModelStatement]:
    text = re.sub(_MARKUP, " ", typed).strip(" ,")
    text = re.sub(r"(?<![.d])\.$", "", text)
    count = re.search(_RANGE, text)
    text = text[: count.start()] if count else text
    text = re.sub(rf"(?:[,\s]|\\q?quad)*(?<![A-Za-z]){_INDEPENDENT}\s*$", "", text).strip(" ,")
    ranged = (count[1], count[2]) if count else None
    if not states_laws(text):
        left, *right = _split(text, "=")
        if len(right) != 1 or not left.strip() or not right[0].strip():
            raise ReadError(
                f"'{typed}' was not understood: write a statement as in 'y_i ~ N(w^T x_i, sigma^2)' or 'y_i = w^T x_i "
                "+ e_i'"
            )
        name, inverse = _unlinked(left.strip())
        value = f"{inverse}({right[0].strip()})" if inverse else right[0].strip()
        return [ModelStatement(typed, name, "", (value,), count=ranged)]
    left, law = re.split(_DRAWN, text, maxsplit=1)
    left, *given = re.split(r"\||\\mid\b", re.sub(rf"\s{_INDEPENDENT}\s*$", "", left), maxsplit=1)
    if listed := re.fullmatch(r"\s*(\S+?)_\{?1\}?\s*,\s*(?:\.{2,3}|…|\\[lc]?dots)\s*,\s*\1_\{?(\w)\}?\s*", left):
        index = "i" if listed[2] in "nN" else "j"
        left, ranged = f"{listed[1]}_{index}", (index, listed[2])
    conditions = tuple(part.strip() for each in given for part in _split(each, ","))
    whole = ModelStatement(typed, left.strip(), "", (), conditions, ranged)
    law = re.sub(rf"^\s*{_INDEPENDENT}\s+", "", law).strip()
    if sum("(" in term for term in _split(law, r"\+")) > 1 or re.match(r"\\?sum", law):
        return _mixture(whole, law, latent)
    return [_with_law(whole, law)]


def _unlinked(left: str) -> tuple[str, str]:
    """The name in `log(mu_i)` or `logit(p_i)`, and the inverse of that link. Any other left side has none."""
    links = ((found["name"], inverse) for link, inverse in _LINKS.items() if (found := re.fullmatch(link, left)))
    return next(links, (left, ""))


def _with_law(whole: ModelStatement, law: str) -> ModelStatement:
    sized = re.sub(r"^((?:\\\w+\{)?(?:N|MVN|Normal|Dir\w*?|Mult\w*?|Cat\w*?)\}?)_\{?\w\}?(?=\s*\()", r"\1", law)
    found = re.fullmatch(r"([^()]+?)\s*\((.*)\)", sized)
    is_one_law = found and "+" not in found[1] and not _split(f"({found[2]})", r"(?<=\))(?=.)")[1:]
    if not found or not is_one_law or not whole.left or states_laws(law):
        raise ReadError(
            f"'{whole.text}' was not understood: write a law as a family with its arguments, as in "
            "'x_i ~ Poisson(lambda)'"
        )
    inside = re.sub(r"(?<![\w)] )(?<![\w)])<([^<>,]+),([^<>,]+)>", r"{\\langle \1, \2 \\rangle}", found[2])
    inside = re.sub(r"(?<!\{)\\langle.*?\\rangle", r"{\g<0>}", inside)  # its comma parts no arguments
    whole = replace(whole, family=found[1], arguments=tuple(argument.strip() for argument in _split(inside, ",")))
    name, inverse = _unlinked(whole.left)
    is_log_normal = inverse == "exp" and re.fullmatch(r"(?i)(?:\\\w+\{)?(?:n|normal|gaussian)\}?", whole.family)
    return replace(whole, left=name, family="log-normal") if is_log_normal else whole


def _mixture(whole: ModelStatement, law: str, latent: str) -> list[ModelStatement]:
    """The statements for a mixture such as `p N(a, 1) + (1 - p) N(b, 1)` or `sum_k pi_k N(mu_k, 1)`."""
    total = re.match(r"\\?sum_(?:([a-z])|\{([a-z])(?: *= *1)?\})(?:\^(?:K|\{K\}))?", law)
    form = r"(.+?)(?:\s|\*|\\cdot|(?<=[)}\d])(?=[\\A-Z]))+((?:\\\w+\{\w+\}|[A-Za-z]+)\s*\(.*\))"
    terms = [re.fullmatch(form, term.strip()) for term in _split(law[total.end() if total else 0 :], r"\+")]
    weights, laws = ([term[part].strip() for term in terms if term] for part in (1, 2))
    index = re.search(r"_\{?([a-z])\}?$", whole.left)
    if not all(terms) or not index or total and terms[1:] or whole.given:
        raise whole.refused("write a mixture as in 'x_i ~ p N(a, 1) + (1 - p) N(b, 1)'")
    if not latent.strip():
        raise whole.refused("a mixture is fitted by `derive em`, with a name for the component, as in --latent z")
    values = [total[1] or total[2]] if total else [str(place) for place in range(1, len(laws) + 1)]
    if total and not (weights := re.findall(rf"^(\\?\w+)_\{{?{values[0]}\}}?$", weights[0])):
        raise whole.refused("write the weights as in 'sum_k pi_k N(mu_k, 1)'")
    name = f"{latent.strip().partition('_')[0]}_{index[1]}"
    return [
        replace(whole, left=name, family="Categorical", arguments=tuple(weights)),
        *[_with_law(replace(whole, given=(f"{name} = {v}",)), each) for v, each in zip(values, laws, strict=True)],
    ]
