"""Cut a document into its problems and their parts, however they are marked."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from derive.answers.labels import BARE_PROBLEM, NAMED_PROBLEM, PART, with_headings
from derive.reading.blocks import Block, Break, Maths, Prose
from derive.reading.documents.builder import PROBLEM_WORDS
from derive.reading.documents.containers import ROMAN

# A problem's number, then the position of each part within it: 2(b) and 2.2 are both ("2", "2").
Place = tuple[str, ...]
# The kinds of label for a problem, most explicit first; and that for a part.
Kind = Literal["named", "numbered", "solution", "counted", "item", "titled", "part"]

_PART = r"[a-z]|[ivx]{2,4}"
_NUMBER = (
    rf"(?P<number>(?:[A-Z]\.)?\d{{1,3}}(?:\.\d{{1,2}})*)(?:(?:\.? ?\(|\.|,? [Pp]art \(?| (?=\w\)))?(?P<part>{_PART}))?"
)
_NAMED = re.compile(
    rf"\W*(?i:(?:(?:my )?(?:solutions?|answers?) (?:to|of|for) )?(?:(?:home|hw|sub)?(?:work)?(?:{PROBLEM_WORDS})"
    rf"|(?:prob|exer|exo|ex|q)\.?|p(?=\d)|(?:solution|answer)(?= \d)))"
    rf"(?:\W{{0,2}}(?:No\. ?)?(?:{_NUMBER}|(?P<capital>[A-Z]))(?![\w'’])|(?!\w)(?! [Ss](?:et|heet)\b))"
)
_NUMBERED = re.compile(rf"\W*{_NUMBER}(?![\w'’-])")
_LETTERED = re.compile(rf"(?i)\W*(?:(?:sub)?part\W*({_PART}|\d)\b|({_PART})(?:\W*$|[.):]))")
_ROMAN = re.compile(rf"^(\W*(?i:{PROBLEM_WORDS}) )({'|'.join(ROMAN).upper()})\b")
_COUNTER = re.compile(r" the[a-zA-Z]{3,}")  # what is left of `\theproblem` in a title
_RUN_IN_LEVEL = 5  # a heading this deep ends no problem


@dataclass(eq=False)
class Stretch:
    """The blocks from one label to the next. The place is () before the first problem, and None outside any problem."""

    place: Place | None
    label: str = ""  # as a report gives it: "2b"
    title: frozenset[str] = frozenset()  # the words of a problem's heading
    style: str = ""  # how its part is marked: "a", "i", "1", or "." for a number such as 2.1
    counted: bool = False  # numbered automatically, and so off by one if an earlier problem was left out
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class _Label:
    at: int  # among the blocks
    kind: Kind
    number: Place = ()
    part: str = ""
    level: int = 0
    heading: bool = False
    title: frozenset[str] = frozenset()
    counted: bool = False


def outline(blocks: Sequence[Block], titles: Mapping[frozenset[str], Place], sole: Place | None) -> list[Stretch]:
    """The stretches of a document, in order.

    `titles` places the headings that have no written number. A text that marks no problem is the `sole` one, if given.
    """
    blocks = _with_labels(_with_arabic_numbers(blocks), several=sole is None)
    marks = list(_marks(blocks))
    problems = {mark.at: mark for mark in _numbered(_problems(marks, titles), titles, blocks)}
    cutter = _Cutter([mark for mark in marks if mark.at not in problems], problems)
    if sole and not problems:
        cutter.open(_Label(-1, "counted", sole))
    for at, block in enumerate(blocks):
        cutter.add(at, block)
    return cutter.stretches


def _with_arabic_numbers(blocks: Sequence[Block]) -> Sequence[Block]:
    """Read "Problem I" as number 1, and not as the letter I, if a longer Roman numeral occurs too."""

    def arabic(found: re.Match[str]) -> str:
        return f"{found[1]}{ROMAN.index(found[2].lower()) + 1}"

    if not any(isinstance(each, Break) and (found := _ROMAN.match(each.title)) and found[2][1:] for each in blocks):
        return blocks
    return [replace(each, title=_ROMAN.sub(arabic, each.title)) if isinstance(each, Break) else each for each in blocks]


def _with_labels(blocks: Sequence[Block], several: bool) -> Sequence[Block]:
    """Turn labels in running text into headings, but only if the document has no more explicit ones."""
    marks = list(_marks(blocks))
    kinds = {mark.kind for mark in marks}
    if "part" not in kinds:
        blocks = with_headings(blocks, PART, _RUN_IN_LEVEL)
    is_titled = sum(mark.kind == "titled" and mark.heading for mark in marks) > 1
    if several and kinds <= {"titled", "part"} and not is_titled:
        named = with_headings(blocks, NAMED_PROBLEM, _RUN_IN_LEVEL - 1)
        return with_headings(blocks, BARE_PROBLEM, _RUN_IN_LEVEL - 1) if named is blocks else named
    return blocks


def _marks(blocks: Sequence[Block]) -> Iterator[_Label]:
    for at, block in enumerate(blocks):
        if not isinstance(block, Break):
            continue
        if block.kind == "open" and block.title == "solution" and block.number:
            yield _Label(at, "solution", tuple(block.number.split(".")), level=_RUN_IN_LEVEL - 1)
        elif block.kind == "section" or block.kind == "item" and block.title:
            yield _mark(at, block)


def _mark(at: int, block: Break) -> _Label:
    heading, title = block.kind == "section", block.title
    mark = _Label(at, "titled", level=block.level, heading=heading, counted=not heading and not block.run_in)
    found = _NAMED.match(title) or _NUMBERED.match(title)
    if found and found.re is _NAMED and not (found["number"] or found["capital"]):
        given = _NUMBERED.match(block.number)
        title = _COUNTER.sub(" ", title)
        return replace(_with_number(mark, given) if given else mark, kind="named", title=_words(title[found.end() :]))
    if found:
        kind: Kind = "named" if found.re is _NAMED else "numbered" if heading else "item"
        return replace(_with_number(mark, found), kind=kind, title=_words(title[found.end() :]))
    if lettered := _LETTERED.match(title):
        return replace(mark, kind="part", part=(lettered[1] or lettered[2]).lower())
    if block.number:
        return replace(mark, kind="counted", number=(block.number,), title=_words(title), counted=True)
    return replace(mark, title=_words(title))


def _with_number(mark: _Label, found: re.Match[str]) -> _Label:
    number = found["number"] or found["capital"]
    return replace(mark, number=tuple(part.lstrip("0") or "0" for part in number.split(".")), part=found["part"] or "")


def _words(title: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]{3,}", title.lower())) - {"the", "and", "for", "points", "marks", "pts"}


def _problems(marks: Sequence[_Label], titles: Mapping[frozenset[str], Place]) -> list[_Label]:
    """The labels that mark the problems: those of the most explicit kind present. A lone heading is only a title."""

    def outermost(kind: Kind, least: int = 1) -> list[_Label]:
        found = [mark for mark in marks if mark.kind == kind and (mark.heading or kind != "titled")]
        levels = Counter(mark.level for mark in found)
        level = min((level for level, count in levels.items() if count >= least), default=None)
        return [mark for mark in found if mark.level == level]

    items = outermost("item")
    restarts = [mark.number for mark in items if not mark.part].count(("1",)) not in (0, 1, len(items))
    known = [mark for mark in marks if mark.heading and mark.kind in ("counted", "titled") and mark.title in titles]
    return (
        [mark for mark in marks if mark.kind == "named" and (mark.number or not mark.title)]
        or outermost("numbered")
        or outermost("solution")
        or outermost("counted", 2)
        or outermost("named", 2)
        or known
        or (outermost("titled", 2) if restarts else [])
        or items
        or outermost("titled", 2)
        or [mark for mark in marks if mark.kind == "named"]
    )


def _numbered(marks: Sequence[_Label], titles: Mapping[frozenset[str], Place], blocks: Sequence[Block]) -> list[_Label]:
    """Give each problem a number: the written one, that of the same title in the solutions, or else the next."""
    done: list[_Label] = []
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        is_empty = following and not any(isinstance(each, Prose | Maths) for each in blocks[mark.at : following.at])
        if is_empty and following and following.heading and following.number and not mark.number:
            continue  # a command that prints its own heading
        last = done[-1].number if done else ("0",)
        is_repeated = mark.kind == "item" and mark.counted and mark.number == ("1",) and bool(done) and not mark.part
        if (mark.counted or not mark.number) and mark.title in titles:
            mark = replace(mark, number=titles[mark.title], counted=False)
        elif not mark.number or is_repeated and len({each.number for each in marks}) == 1:
            next_number = str(int(last[-1]) + 1) if last[-1].isdigit() else chr(ord(last[-1]) + 1)
            mark = replace(mark, number=(*last[:-1], next_number), counted=True)
        done.append(mark)
    return done


class _Cutter:
    """Cuts the blocks into stretches. Within a problem, letters mark parts, and numbers do so only if it has no
    letters.
    """

    def __init__(self, others: Sequence[_Label], problems: Mapping[int, _Label]) -> None:
        self.others, self.problems = {mark.at: mark for mark in others}, problems
        self.stretches = [Stretch(())]
        self.problem: _Label | None = None
        self.letter = ""  # of the latest lettered part
        self.items: list[_Label] = []  # the parts in the list that is open
        self.lists: list[int] = []  # how deep each open list is

    def add(self, at: int, block: Block) -> None:
        if at in self.problems:
            self.open(self.problems[at])
        elif at in self.others and self.problem:
            self._inner_label(self.others[at], self.problem)
        if isinstance(block, Break) and block.kind == "item" and block.level not in self.lists:
            self.lists.append(block.level)
        elif isinstance(block, Break) and (block.kind, block.title) == ("close", "list") and self.lists:
            self._close_list(self.lists.pop())
        self.stretches[-1].blocks.append(block)

    def open(self, problem: _Label) -> None:
        self.problem, self.letter, self.items = problem, "", []
        before = self.stretches[-1].blocks
        self.stretches.append(Stretch(problem.number, ".".join(problem.number), problem.title, counted=problem.counted))
        if problem.part:
            self._part(replace(problem, counted=False), problem)
        if before and isinstance(before[-1], Break) and before[-1].kind == "open":  # the block that the heading is in
            self.stretches[-1].blocks.append(before.pop())

    def _inner_label(self, mark: _Label, problem: _Label) -> None:
        is_within = len(mark.number) > len(problem.number) and mark.number[: len(problem.number)] == problem.number
        if mark.kind == "part" or mark.part and mark.number == problem.number:
            self._part(mark, problem)
        elif is_within:
            self.stretches.append(Stretch(mark.number, ".".join(mark.number), style="."))
        elif mark.heading and mark.level <= (problem.level if problem.heading else _RUN_IN_LEVEL - 1) and self.problems:
            self.problem = None
            self.stretches.append(Stretch(None))
        elif mark.kind in ("item", "counted", "numbered") and len(mark.number) == 1 and self._may_count(mark, problem):
            self._part(replace(mark, part=mark.number[0]), problem)

    def _may_count(self, mark: _Label, problem: _Label) -> bool:
        end = min((at for at in self.problems if at > problem.at), default=max(self.others) + 1)
        has_letters = any(other.kind == "part" for at, other in self.others.items() if problem.at < at < end)
        first = self.items[0] if self.items else mark
        return not has_letters and not problem.part and (first.heading, first.level) == (mark.heading, mark.level)

    def _part(self, mark: _Label, problem: _Label) -> None:
        place, label, part = problem.number, ".".join(problem.number), mark.part
        if part in ROMAN and (len(part) > 1 or self.letter != chr(ord(part) - 1)):
            style, position = "i", ROMAN.index(part) + 1
            if self.letter:
                place, label = (*place, str(ord(self.letter) - ord("a") + 1)), label + self.letter
        elif len(part) == 1 and part.isalpha():
            style, position, self.letter = "a", ord(part) - ord("a") + 1, part
        elif part.isdigit():
            style, position = "1", int(part)
        else:
            return
        self.items.append(mark)
        label += part if style == "a" else f".{part}"
        self.stretches.append(Stretch((*place, str(position)), label, style=style, counted=mark.counted))

    def _close_list(self, level: int) -> None:
        """End a list. If it held several parts, the text after it belongs to the problem and not to the last part."""
        listed = [mark for mark in self.items if not mark.heading and mark.level == level]
        self.items = [mark for mark in self.items if mark not in listed]
        last = self.stretches[-1]
        if len(listed) > 1 and listed[-1].counted and last.place:
            self.stretches += [replace(each, blocks=[]) for each in self.stretches if each.place == last.place[:-1]][:1]
