"""Nouns that stand for a name with no formula beside them: "the errors", "the observations", "this distribution"."""

from collections.abc import Callable, Iterator, Sequence

from derive.reading.names import estimated, light, stem
from derive.reading.patterns import Lazy
from derive.reading.prose.grammar import NameList
from derive.reading.prose.subjects import Subject
from derive.reading.scope import Scope
from derive.reading.tree import sym

_VERB = r"(?= (?:\w+ly |all |also |each )?(?:is|are|be|has|have|sum|add|follows?|comes?)\b)"
_NOISE = (
    r"(?<!standard )(?<!squared )(?<!training )(?<!test )(?<!prediction )"
    r"(?:errors|(?:error|noise|disturbance) terms?|noise|disturbances?|innovations|shocks)"
)
_SAMPLE = r"observations|samples|data(?: ?points)?|draws|measurements|trials|inputs|features|covariates|predictors"
_LAW = r"(?:the|this|that|their) (?:common |underlying )?(?:population|distribution)"


def _noise(scope: Scope, named: Sequence[Subject]) -> list[Subject]:
    """The last term of the latest model, or else the section's ε."""
    models = [
        found.name for found in scope.definitions if found.only == "data" and not scope.is_distant(found.name.name)
    ]
    letters = [name for name in sorted(scope.usage.mentions) if stem(name) == "epsilon"]
    names = {name.partition("_")[0] for name in letters if estimated(name) == name}
    names = {model.name for model in models[-1:]} or names or scope.usage.averaged & {"u", "e"}
    return [_subject(name, scope) for name in names] if len(names) == 1 else []


def _sample(scope: Scope, named: Sequence[Subject]) -> list[Subject]:
    """The family that was just named, or else the section's only one."""
    families = [subject for subject in named if subject.indices] or [
        _subject(name, scope) for name in sorted(scope.usage.indexed) if stem(name) in ("x", "X", "y", "Y")
    ]
    inputs = [subject for subject in families if light(subject.name).lower() == "x"]
    return families if len(families) == 1 else inputs[:1] if not scope.usage.averaged else []


def _drawn(scope: Scope, named: Sequence[Subject]) -> list[Subject]:
    """The family whose law is spoken of."""
    return _sample(scope, named) if scope.usage.averaged or any(subject.indices for subject in named) else []


_NOUNS: tuple[tuple[Lazy, Callable[[Scope, Sequence[Subject]], list[Subject]]], ...] = (
    (Lazy(rf"(?i)\b(?:{_NOISE}){_VERB}"), _noise),
    (Lazy(rf"(?i)\bthe (?:{_SAMPLE}){_VERB}"), _sample),
    (Lazy(rf"(?i)\b{_LAW}(?= (?:also )?has\b)"), _drawn),
)
MAY_REFER = Lazy(rf"(?i)\b(?:{_NOISE}|{_SAMPLE}){_VERB}|{_LAW} ")


def referents(text: str, scope: Scope, named: Sequence[Subject]) -> Iterator[NameList]:
    """Each such noun that is the subject of a verb, with its names. `named` are those of this sentence or the last."""
    for noun, names in _NOUNS:
        for found in noun.finditer(text):
            yield NameList(*found.span(), names(scope, named))


def _subject(name: str, scope: Scope) -> Subject:
    return Subject(name, (sym("i"),) if name in scope.usage.indexed else ())
