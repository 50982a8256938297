"""What the words around a formula say it is for."""

import re
from dataclasses import dataclass
from typing import Literal

from derive.reading.syntax.sentences import SLOT

Role = Literal["", "assume", "solve", "conclude", "reason"]

# The last of these before a formula gives its role.
_ROLES: dict[Role, str] = {
    "assume": r"let|suppos\w+|assum\w+|if|when(?:ever)?|where|with|given(?! (?:by|as|in))|such that|subject to"
    r"|s\.t\.|satisf\w+|provided"
    r"|defin\w+|denot\w+|put|take|consider|set|setting|fix|call(?:ed)?|know|known|model|constraints?|unless|until|once"
    r"|hypothesis|test|against|update\w*|iterat\w+|choose|introduc\w+|use the notation|parametri[sz]\w+",
    "solve": r"solv\w+|find|need|requir\w+|want|for which|conditions?|equations?|must|impos\w+|demand\w*|equat\w+|seek",
    "conclude": r"then|so(?! that)|hence|thus|therefore|given (?:by|as)|gives?|giving|gets?|obtain\w*|yields?"
    r"|implies|follows|we have|becomes?"
    r"|leads? to|we find|we see|arrive at|shows?|simplif\w+|reduces to|i\.e\.|that is|has the solution|rearrang\w+"
    r"|expand\w*",
    "reason": r"since|because|using|use[ds]?|recall\w*|fact|identity|so that",
}
_ROLE = re.compile("|".join(rf"(?P<{role}>\b(?:{words})(?!\w))" for role, words in _ROLES.items()), re.IGNORECASE)
_SUPPOSES = re.compile(
    r"(?i)let|suppos|assum|such that|subject|s\.t|satisf|defin|denot|put|consider|know|introduc|updat"
)
_FALSE = re.compile(
    r"(?i)\b(tempting|false(?! (pos|neg|alarm|disc))"
    r"|(this|that|it|following|claim|statement|step|identity|formula|which|§\d+) (is|was|would be) (\w+ )?(wrong"
    r"|incorrect)|incorrectly (writ|claim|conclud|assum)\w+"
    r"|(common|classic|typical|frequent|popular) (mistake|error|slip)s?|mistake (is )?to|not true|untrue|fallacy"
    r"|(does|do|need|will) ?n[o']t (\w+ )?hold|erroneous\w*|na[iï]vely|misprint\w*|cannot be (right|correct)"
    r"|(one|you|we) might (think|guess|expect|hope))\b"
)
_RETRACTED = re.compile(
    r"(?i)\W*(false\b|wrong\b|no\b[,.]|(but |however,? )?(this|that|it) (is|was) (\w+ )?(false|wrong|incorrect"
    r"|not (true|right|correct)))"
)
_CITED = re.compile(
    r"(?i)central limit|\bCLT\b|law of large numbers|asymptotic|consisten|cram[eé]r|slutsky|delta method"
    r"|approximately|hoeffding|for large"
)
_ZERO = re.compile(
    r"(?i)\b(set|put|equat|forc|mak)\w*\b[^.;]{0,90}?\b(to|equal|with|=) (the )?(zero|0)\b"
    r"|\b(is|are|be|equals?) (\w+ )?(equal to )?(zero|0) (at|when|for|if|iff|exactly|only)\b"
    r"|\b(must|should|to) (\w+ )?(be|equal) (equal to )?(zero|0)\b"
    r"|\b(derivative|gradient|slope|score|partials?|this|it|\))s? (is|are|equals?) (equal to )?(zero"
    r"|0)\b( (exactly|only))?( when| if)?"
    r"|\b(derivative|gradient|slope|score|partials?|this|it|both|which"
    r"|they)s? (\w+ )?vanish\w*( (exactly|only))?( when| if)?"
    r"|\bzero(ing)? (of )?(the|this|it|both)\b|\bzero (gradient|derivative)|\bstationar(y|ity)\b|\bcritical points?\b"
    r"|\bfirst[- ]order (optimality )?condition|\bFOCs?\b"
    r"|\bat (the|a|an) (optimum|minimum|maximum|mode|minimi[sz]er|maximi[sz]er)"
)
_VARIES = re.compile(
    r"(?i)(?:function of|solv\w+ for|free of|independent of|depend\w* on|not involv\w+|constant in|respect to"
    r"|find (?:every|all)(?: \w+)?)\W+§(\d+)"
)


@dataclass(frozen=True)
class Cue:
    role: Role = ""
    false: bool = False  # the text calls it false
    passing: bool = False  # it is assumed for one case only: "if x = 0"
    cited: bool = False  # it rests on a theorem that is named


def cue_for(before: str, after: str, following: str, display: bool) -> Cue:
    """The cue from a formula's own sentence, and from the next one if that takes it back."""
    role: Role = ""
    passing = False
    before = _ZERO.sub(" so ", " ".join(before[-400:].split())) + " "
    for found in _ROLE.finditer(before):
        if not display and role == "assume" and found[0].lower() in ("so", "i.e.", "that is"):
            role = "reason"  # "Suppose that the data are centred, so X^T 1 = 0"
            continue
        passing = found[0].lower() in ("if", "when", "whenever", "unless", "until", "test", "against")
        role = next(name for name in _ROLES if found[name])
        if _is_spent(role, found[0], before[found.end() :], display, passing):
            role = ""
    if display and role == "assume" and re.search(r"§\d+\s*$", before):
        role = ""  # the cue was for the formula just before
    one_case = re.search(r"(?i)\b(for|at|case)\s*$", before) or re.match(r"\s*(otherwise|elsewhere)\b", after)
    if one_case and not display:
        role, passing = "assume", True
    sentence = " ".join(f"{before} §0 {after[:200]}".split())
    retracted = not SLOT.search(after) and not SLOT.search(following[:40]) and _RETRACTED.match(following)
    return Cue(role, bool(_FALSE.search(sentence) or retracted), passing, bool(_CITED.search(sentence)))


def _is_spent(role: Role, word: str, since: str, display: bool, passing: bool) -> bool:
    """Whether a cue word's clause has ended: "If A is symmetric, [display]" assumes only what precedes the comma."""
    if display and role in ("assume", "reason") and SLOT.search(since) and re.search(r"[,:]\s*$", since):
        return True
    if role != "assume" or _SUPPOSES.match(word):
        return False
    if display:
        return bool(re.search(r",|\w.*:\s*$", since))
    return bool(re.search(r",\s*$", since)) and (passing or not SLOT.search(since))


def role_of(words: str) -> Role:
    """The role that upright text inside a display gives to what follows it."""
    return "assume" if re.search(r"(?i)\b(for|all)\W*$", words) else cue_for(words, "", "", False).role


def zero_phrases(text: str) -> list[re.Match[str]]:
    """Where a sentence says that a derivative is to be zero."""
    return list(_ZERO.finditer(text))


def varying(text: str) -> list[int]:
    """The formulas that a sentence names as the variable or the unknown."""
    return [int(found[1]) for found in _VARIES.finditer(text)]
