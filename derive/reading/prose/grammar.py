"""Which names of a sentence a phrase is about. In the text, §0 stands for a formula and «0» for a known phrase."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from derive.reading.facts import Facts
from derive.reading.names import stem
from derive.reading.patterns import Lazy
from derive.reading.prose.cues import DENIAL
from derive.reading.prose.subjects import Subject
from derive.reading.prose.vocabulary import Phrase
from derive.reading.shapes.kinds import MATRIX_TRAITS
from derive.reading.syntax.sentences import SLOT, Sentence

_GROUP = Lazy(r"§\d+(?:(?: ?,(?: and)?| and) (?:the )?§\d+)*")
_VERB = Lazy(
    r"(?i)\b(is|are|be|being|denotes?|has|have|having|with|as|lies?|lives?|ranges?|takes?|comes?|follows?|satisf\w+"
    r"|equals?|needs?|may|holds?|stands?|counts?|contains?|collects?|stacks?|each|drawn)\b|^\W*(,|\(|an? |the |«)"
    r"|^ from «"
)
_BEFORE_NAME = Lazy(
    r"(?i)[,;:.()]|\b(is|are|be|of|and|or|with|for|where|if|then|let|in|on|to|by|that|which|so|has|have|as|from|at"
    r"|when|than|we|since|under|whose|over|between|about|on|into)\b"
)
_NEW_CLAUSE = Lazy(
    r"(?i)[;:]|\b(then|so|hence|thus|we|if|when|because|since|but|while|that(?! is)|let)\b"
    r"|\b(?:and|where) (?:the|all|every|each|its)\b.*\b(?:is|are|has|have)\b"
)
_NEGATED = Lazy(r"(?i)(\b(not|no|never|nor|neither|without|whether)\b|n't)((?!\b(and|but|with)\b)[^,;])*$")
_OF = Lazy(
    r"(?i)(?<!set)(?<!sequence)(?<!collection)(?<!sample)(?<!pair)(?<!roll)(?<!family)(?<!,) (of|for|between|on"
    r"|over|about|from|to|by|at) (?!$)"
)
PARTS = Lazy(
    r"(?i)(rows?|columns?|diagonal entries|entries)(?: (?:is|are|given by|equal to|the|vectors?|«\d+»))* §(\d+)"
)
_AND_THE = Lazy(r" ?(?:,|,? ?and) (?:the|each|every|an?|all|its)(?: [\w«»-]+){0,3} ")
_COUNTED = Lazy(r"( «\d+»)* (?!and|with|for|in|if|so|the|throughout|here|only)[a-z]{3,}")  # "N real pairs"
_IS = Lazy(r"\W*(\w+ )?(is|are|be|denotes?)( \S+){0,3} ?|\W*((an?|the) )?(«\d+» )*")
_ASPECT_OF = Lazy(
    r"(?i)\b(columns|rows|eigenvalues|diagonal|determinant|trace|norm|sum|mean|variance|gradient|derivative|function"
    r"|value|terms)\W+(?-i:of|in) $"
)
# Just before a phrase, these weaken it or turn it into another property.
_HEDGE = Lazy(
    r"(?i)\b(rarely|seldom|hardly|possibly|perhaps|maybe|probably|approximately|almost|nearly|roughly|asymptotically"
    r"|usually|often|sometimes|typically|partly|partially|locally|piecewise|block|truncated|folded|half|zero|far from"
    r"|close to(?: being)?|(?:might|could|fails? to|seems? to|appears? to|likely to) (?:\w+ )?be)"
    r"[ -](?:an? )?(?:«\d+» )?$"
)
# The clause that these open is asked or entertained, and not asserted.
_NOT_ASSERTED = Lazy(
    r"(?i)(?:^\W*(?:is|are|must|can) (?=§)|^\W*(?:show|prove|verify|check|argue) that |\bunless "
    r"|\b(?:think|believe|guess|hope|suspect|conjecture) (?:that )?)"
    r"§\d+(?:(?: ?,| and) §\d+)*(?: (?:is|are|be|also|both|indeed|an?|and|«\d+»))* $"
)
_OF_ANOTHER = Lazy(
    r"(?i)\b(?:(?:product|square|power|composition|version|mixture)s? of|on an?|whose \w+ is)(?: \w+)? $"
)
_MAX_WORDS_BEFORE_NAME = 5
_MAX_WORDS_AFTER_NAME = 14


class NameList(NamedTuple):
    """Formulas that are listed together, and where in the text."""

    start: int
    end: int
    named: list[Subject]


def group_spans(text: str, sentence: Sentence) -> Iterator[tuple[int, int]]:
    """The bounds of each list of formulas, such as "A, B and C". "n > 1 and A is square" has two lists."""
    for found in _GROUP.finditer(text):
        slots = list(SLOT.finditer(text, *found.span()))
        related = [any(line.signs for line in sentence.formulas[int(slot[1])].lines) for slot in slots]
        if cut := _last_group(related, text[found.end() :]):
            yield found.start(), slots[cut - 1].end()
        yield slots[cut].start(), found.end()


def _last_group(related: list[bool], rest: str) -> int:
    """The position in a list of the first formula that the `rest` of the sentence is about."""
    singular = re.match(r" (is|has|be (a|an|the)|denotes|a|an|the)\b", rest)
    apposed = rest.startswith(" «") and len(related) > 1 and related[-2]
    if singular or apposed:
        return len(related) - 1
    return 0 if related[-1] else max((at + 1 for at, relation in enumerate(related) if relation), default=0)


def is_denied(text: str, mark: re.Match[str], before: list[NameList]) -> bool:
    """Whether a phrase stands after a "not", or in a clause that the text declines to assume."""
    lead = text[before[-1].end if before else 0 : mark.start()]
    return bool(_NEGATED.search(lead) or DENIAL.search(text, 0, mark.start()))


def is_hedged(text: str, mark: re.Match[str]) -> bool:
    """Whether a phrase is weakened, only asked about, or said of something other than the name itself."""
    lead = text[max(0, mark.start() - 200) : mark.start()]
    return any(pattern.search(lead) for pattern in (_HEDGE, _NOT_ASSERTED, _OF_ANOTHER))


def described(
    text: str, mark: re.Match[str], phrase: Phrase, facts: Facts, before: list[NameList], after: NameList | None
) -> list[Subject]:
    """The names that a phrase is about: those that it precedes as an adjective, or else the subjects of its clause."""
    lead = text[before[-1].end if before else 0 : mark.start()]
    if after and not (phrase.follows and before):
        in_predicate = bool(before and _VERB.search(lead))
        if _stands_before(text[mark.end() : after.start], facts, in_predicate):
            return after.named
    if re.search(r"\b(its|whose) ?$", lead) and facts.traits & MATRIX_TRAITS:
        matrices = [subject for group in before for subject in group.named if stem(subject.name)[0].isupper()]
        return matrices[-1:]
    while len(before) > 1 and _is_parenthetical(text, before[-2], before[-1], lead):
        before = before[:-1]
    lead = re.sub(r"(?i)[;,]? (?:and |so )?(?:their|its|they|both)\b", " with", lead)
    if (
        not before
        or not _is_predicate(lead, "" if phrase.follows and not phrase.takes else text[mark.end() :], facts)
        or _is_of_something_else(lead, phrase, facts)
    ):
        return []
    if _ASPECT_OF.search(text, 0, before[-1].start):
        return before[-1].named if facts.traits & {"full_rank", "orthonormal"} and not phrase.of_whole else []
    named = list(before[-1].named)
    # One variable is not independent by itself, so the word is about those listed before it too.
    is_mutual = "independent" in facts.traits and not facts.independent_of and [each.indices for each in named] == [()]
    while len(before) > 1 and (
        _share_verb(gap := text[before[-2].end : before[-1].start], lead) or is_mutual and gap.strip(" ,") == "and"
    ):
        before = before[:-1]
        named += before[-1].named
    return named


def _stands_before(gap: str, facts: Facts, in_predicate: bool) -> bool:
    """Whether a phrase is an adjective of the name after `gap`."""
    between = gap if in_predicate else re.sub(r"(?:,| and|, and) «", " «", gap)
    if not _BEFORE_NAME.search(between) and len(between.split()) <= _MAX_WORDS_BEFORE_NAME:
        return True
    return "*" in facts.independent_of and len(gap) < 4


def _is_parenthetical(text: str, previous: NameList, group: NameList, lead: str) -> bool:
    """Whether a list is not the subject of the phrase after it, as x_i is not in "X has rows x_i and full rank"."""
    if PARTS.search(text, previous.end, group.end) and not re.match(r" (is|are)\b", lead):
        return True
    opening = text[: group.start]
    if re.search(r"\b(of|to|at) $", opening) and re.match(r" ?,? ?(and|with) ", lead):
        return True
    return bool(re.search(r"[,(] ?(with|where|for) $", opening) and re.match(r" ?[,)] ", lead))


def _is_predicate(lead: str, rest: str, facts: Facts) -> bool:
    """Whether `lead`, the words between a name and a phrase, joins the two."""
    if not _VERB.search(lead + "«") or _NEW_CLAUSE.search(lead) or len(lead.split()) > _MAX_WORDS_AFTER_NAME:
        return False
    if not lead.strip() and _COUNTED.match(rest):
        return False
    return "special" not in facts.traits or bool(_IS.fullmatch(lead))


def _is_of_something_else(lead: str, phrase: Phrase, facts: Facts) -> bool:
    """Whether a phrase describes the object of a preposition, as "matrix" does in "t is the trace of a matrix"."""
    changes_kind = facts.shape or facts.bounds or facts.traits & {"random", "function", "event", "integer"}
    if not changes_kind or (phrase.follows and not (phrase.takes == "size" and facts.bounds)):
        return False
    last = re.split(r"(?:,| and| with) ", lead)[-1]
    return bool(_OF.search(last + " ")) and not (facts.bounds and "«" in last)


def _share_verb(between: str, lead: str) -> bool:
    """Whether two lists are subjects of one verb, as in "the weight W and the input X are"."""
    if not _AND_THE.fullmatch(between) or not re.match(r" (are|have|lie|live|take|both|is|be)\b", lead):
        return False
    return not re.match(r" (is|be)", lead) or bool(re.search("each|every", between))
