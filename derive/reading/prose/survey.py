"""A first pass over a section, which records how it uses each letter and which topics it mentions."""

from collections.abc import Iterator, Sequence

from derive.reading.blocks import Block, Prose
from derive.reading.patterns import Lazy
from derive.reading.prose.subjects import subjects
from derive.reading.syntax.sentences import Section, WrittenLine
from derive.reading.tree import Node, make
from derive.reading.usage import Topic, Usage, key_of

_WORD = Lazy(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W\d_]{2,}")  # each character, in scripts without spaces
_ENGLISH = frozenset(
    "the of and to is are be we let that this with for then by it from if which each have has its gives "
    "where number symbol meaning".split()
)
_CONVENTIONS: frozenset[Topic] = frozenset(
    {"natural logarithms", "numerator layout", "column gradients", "primes", "bits", "summation convention"}
)


def survey(section: Section, before: Usage, afresh: bool) -> Usage:
    """The usage in a section. With `afresh`, only the conventions are carried over from the usage `before`."""
    usage = Usage(foreign=before.foreign)
    if afresh:
        usage.topics = before.topics & _CONVENTIONS
    else:
        usage.topics, usage.indexed = before.topics - {"scalars"}, set(before.indexed)
        usage.triples, usage.laws = dict(before.triples), set(before.laws)
    words = [section.heading.title if section.heading else ""]
    for sentence in section.sentences:
        words.append(sentence.text)
        for formula in sentence.formulas:
            words += [token.note or token.text for token in formula.maths.tokens if token.word or token.note]
    usage.scan_prose("\n".join(words))
    for sentence in section.sentences:
        for line in sentence.lines:
            _scan_line(line, usage)
    return usage


def is_foreign(blocks: Sequence[Block]) -> bool:
    """Whether the prose is in another language, going by the share of the commonest English words."""
    words = _WORD.findall(" ".join(block.text for block in blocks if isinstance(block, Prose))[:20_000].lower())
    english = sum(word in _ENGLISH for word in words)
    return len(words) >= 12 and english < 0.08 * len(words)


def _scan_line(line: WrittenLine, usage: Usage) -> None:
    for side in line.sides:
        if side.written:
            usage.scan_tree(side.written)
            usage.mentions.update(_mentions(side.written))
    for whole in (side.written for side in line.sides if side.written and line.signs):
        usage.heads.update(subject.name for subject in subjects(whole.args[0] if whole.op == "apply" else whole))
    first = line.sides[0].written
    if first is None:
        return
    value = line.sides[1].written if line.equates else None
    if first.op == "sym" and line.equates or first.op == "sub" and value and value.has("integral"):
        usage.equated.add(key_of(first) or "")
    if line.equates and _is_update(first, line.sides[1].written):
        usage.scan_superscript(first)
    if line.equates and _defines_a_function(first, line.sides[1].written):
        usage.functions.add(key_of(first.args[0]) or "")
    if "probability" not in usage.topics and (topic := _topic_of(line)):
        usage.topics.add(topic)
    if not line.signs:
        usage.introduced.update(subject.name for subject in subjects(first))


def _mentions(written: Node) -> Iterator[str]:
    """Each letter in a formula, with its subscript where it has one."""
    for parent in make("add", written).walk():
        if parent.op != "sub":
            yield from (node.name for node in parent.args if node.op == "sym")
        elif parent.args[0].op == "sym":
            yield f"{parent.args[0].name}_{parent.name}"


def _defines_a_function(left: Node, right: Node | None) -> bool:
    """Whether an equation has the form s_j(t) = ..., with t but not s on the right."""
    if left.op != "apply" or right is None or any(arg.op != "sym" for arg in left.args[1:]):
        return False
    name = (key_of(left.args[0]) or "").rstrip("_")
    return bool(name) and name not in right.free and left.args[1].name in right.free


def _is_update(left: Node, right: Node | None) -> bool:
    """Whether an equation has the form x^{k+1} = x^k + ..."""
    if left.op != "sup" or right is None or right.op != "add" or right.args[0].op != "sup":
        return False
    return left.args[0] == right.args[0].args[0] and "add" in (left.args[1].op, right.args[0].args[1].op)


def _topic_of(line: WrittenLine) -> Topic | None:
    """What a line shows, in a section whose words are not about chance."""
    if line.signs == [r"\sim"] and (law := line.sides[1].written) and law.has("apply"):
        return "probability"
    return "E is a function" if _defines_e(line) else None


def _defines_e(line: WrittenLine) -> bool:
    """Whether a line defines E as a function, as in E(w) = (y - wx)^2, so that it is no expectation."""
    if len(line.sides) < 2:
        return False
    left, right = line.sides[0].written, line.sides[1].written
    if not (left and right and left.op == "fn" and left.name == "E" and line.sides[0].tokens[1].text == "("):
        return False
    variable = left.args[1]
    return variable.op == "sym" and variable.name in right.free and all(node.name != "E" for node in right.walk())
