"""What a sentence says it is about to work out: a likelihood, a logarithm, a derivative or an optimiser."""

import re
from dataclasses import dataclass
from typing import Literal

from derive.reading.patterns import Lazy
from derive.reading.syntax.sentences import SLOT, Sentence, Side

Operation = Literal["likelihood", "log", "derivative", "second derivative", "maximiser", "minimiser"]

_OPERATIONS: dict[Operation, str] = {
    "second derivative": r"hessian|second (?:partial )?derivative|differentiating (?:again|twice|once more)",
    "derivative": r"differentiat(?:e|ing)|(?<!directional )(?<!total )derivative|gradient(?! (?:desc|asc|step|method))"
    r"|score(?! (?:of|for) (?!§|the log))",
    "maximiser": r"maximi[sz]er|mle|maximum[- ]likelihood estimat\w+|maximi[sz]ed (?:at|by|when)|maximi[sz]ing",
    "minimiser": r"minimi[sz]er|least[- ]squares (?:estimat\w+|solution)|minimi[sz]ed (?:at|by|when)|minimi[sz]ing",
    "log": r"(?:tak|apply)\w* (?:the )?(?:negative )?(?:natural )?log\w*|log[- ]?likelihood|logarithm(?= of| is)",
    "likelihood": r"(?<!marginal )(?<!profile )likelihood(?! ratio)",
}
_OPERATION = Lazy(r"\b(?:" + "|".join(f"({words})" for words in _OPERATIONS.values()) + r")s?\b")
_OBJECT = Lazy(r" (?:of )?(?:(?!with|in\b|over\b|for\b|w\.r\.t|is\b|at\b|by\b|gives\b)[a-z-]+ ){0,3}?§(\d+)")
_SUBJECT = Lazy(r"§(\d+) is $")
_VARIABLE = Lazy(r"(?:respect to|w\.?r\.?t\.?|\bin|\bover|\bfor) (?:the \w+ )?§(\d+)")
# "The variance of the score" and "we write this for the Hessian" work out something else.
_IS_OBJECT = Lazy(
    r"(?:\b(?:variance|mean|expectation|value|norm|square|inverse|determinant|trace|bias|error|distribution|sign"
    r"|eigenvalues|entries|entry|components?|form|limit|law|part|terms?) (?:of|in)|\bfor|\bexpected|\binto|\bwith)"
    r" (?:\w+ ){0,2}$"
)
# After one of these the formula is about something else than the task.
_MOVES_ON = Lazy(r"\b(?:where|let|define|denote|if|since|because|update|step|descent|such that|using|recall)\b")

_MORE_THAN_THE_SAMPLE = re.compile(
    r"prior|posterior|penal|regulari[sz]|marginal|profile|ratio|expected|complete|weighted|censor|(?:each|single|one) "
)


@dataclass(frozen=True)
class Task:
    """An operation that the text announces, as in "differentiating L with respect to w"."""

    operation: Operation
    of: Side | None = None  # the function, where the sentence names it
    variable: Side | None = None
    of_log: bool = False  # the function is called a log-likelihood
    negated: bool = False  # "the negative log-likelihood"
    of_a_sample: bool = False  # it is a likelihood, or the logarithm of one


def task_in(words: str, sentence: Sentence) -> Task | None:
    """The task that some words of a sentence announce for the formula after them."""
    words = " ".join(words.lower().split())
    mentions = [(list(_OPERATIONS)[(found.lastindex or 1) - 1], found) for found in _OPERATION.finditer(words)]
    if not mentions:
        return None
    # In "the derivative of the log-likelihood" the logarithm has been taken already.
    operation, found = max(reversed(mentions), key=lambda entry: {"likelihood": 0, "log": 1}.get(entry[0], 2))
    rest = words[found.end() :]
    if _MOVES_ON.search(rest) or _IS_OBJECT.search(words, 0, found.start()):
        return None

    def side(slot: re.Match[str] | None) -> Side | None:
        lines = sentence.formulas[int(slot[1])].lines if slot else []
        return lines[0].sides[0] if len(lines) == 1 and lines[0].sides[0].written else None

    of = side(_OBJECT.match(rest) or _SUBJECT.search(words[: found.start()]))
    of_log = operation != "log" and any(kind == "log" for kind, _ in mentions)
    of_a_sample = "likelihood" in words and not _MORE_THAN_THE_SAMPLE.search(words)
    return Task(operation, of, side(_VARIABLE.search(rest)), of_log, "negative" in words, of_a_sample)


def since_last_relation(before: str, sentence: Sentence) -> str:
    """The end of `before`, after the last formula that has a relation sign."""
    slots = [
        slot for slot in SLOT.finditer(before) if any(line.signs for line in sentence.formulas[int(slot[1])].lines)
    ]
    return before[slots[-1].end() :] if slots else before
