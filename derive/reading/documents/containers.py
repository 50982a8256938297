"""Theorem-like blocks and lists: what they are called, and the well-nested breaks that mark them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from derive.reading.blocks import Break
from derive.reading.patterns import Lazy

# Each kind of block, and what its environments, fenced divs and headings are called.
_NAMES = {
    "theorem": "thm theo theor satz théorème theoreme teorema теорема 定理",
    "lemma": "lem lemm lemme lema лемма 引理",
    "proposition": "prop prp propn claim fact property conjecture cnj result behauptung proposición 命题 性质",
    "corollary": "cor coro corol corr korollar corollaire corolario следствие 推论",
    "definition": "def defn defi dfn assumption axiom notation définition definición определение 定义",
    "example": "exm exmp examp eg beispiel exemple ejemplo esempio пример 例 例子 例题",
    "remark": "rem rmk observation bemerkung remarque observación замечание 注",
    "exercise": "ex exr exer exo exc aufgabe übung exercice ejercicio esercizio упражнение 练习 习题",
    "problem": "prob task problème problema задача 问题 题目",
    "question": "ques frage pregunta вопрос",
    "proof": "pf prf beweis preuve démonstration demostración dimostrazione доказательство 证明 证",
    "solution": "sol soln solu answer ans lösung loesung solución soluzione решение 解 解答",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in (kind, *names.split())}
_DECORATED = Lazy(r"(?:my|home|homework|hw|sub|boxed|named)?(.+?)(?:s|box|env|block|orbox|orlines|-start|-end)?")
ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()


@lru_cache(1024)
def kind_of(name: str) -> str:
    """The kind of block that an environment, directive or title names, such as `theorem` for `thm*`; else nothing."""
    name = name.lower().strip("* ")
    found = _DECORATED.fullmatch(name)
    return _KINDS.get(name) or (_KINDS.get(found[1], "") if found else "")


def numeral(number: int, style: str) -> str:
    """A number as it is written in a list whose first label is `style`: 1, a, A, i or I."""
    if style in ("a", "A") and 1 <= number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 1 <= number <= len(ROMAN):
        return ROMAN[number - 1] if style == "i" else ROMAN[number - 1].upper()
    return str(number)


@dataclass
class Container:
    """An open theorem-like block or list. It is run in if only words such as "Lemma 2." mark it."""

    kind: str  # a kind of block, `list`, or nothing for markup that only groups
    key: str = ""  # what closes it; a run-in container has none
    style: str = ""  # the first label of a list; nothing for bullets
    count: int = 0  # the number of the latest item
    label: str | None = None  # of the latest item
    number: str = ""  # of a block, as in "Solution 2"


class Containers:
    """The blocks and lists that are open. Closing one closes those inside it."""

    def __init__(self, add: Callable[[Break], None]) -> None:
        self.add = add
        self.stack: list[Container] = []

    def open(self, container: Container) -> None:
        if len(self.stack) >= 50:  # they are being left open, and each search through them would cost more
            self.close_from(0)
        is_block = container.kind not in ("", "list")
        if is_block and container.key:
            self._end_run_in_block()
        self.stack.append(container)
        if is_block:
            self.add(Break("open", title=container.kind, run_in=not container.key, number=container.number))

    def close(self, key: str) -> None:
        found = [at for at, each in enumerate(self.stack) if each.key == key]
        if found:
            self.close_from(found[-1])

    def close_from(self, depth: int) -> None:
        while len(self.stack) > depth:
            inner = self.stack.pop()
            if inner.kind and (inner.kind != "list" or inner.label is not None):
                self.add(Break("close", title=inner.kind, run_in=not inner.key))

    def end_run_ins(self) -> None:
        self.close_from(self._marked())

    def run_in_block(self, kind: str, number: str = "") -> None:
        """Open a block that only a head such as "Lemma 2." marks. It lasts until the next block or section."""
        self._end_run_in_block()
        self.open(Container(kind, number=number))

    def item(self, label: str | None = None) -> None:
        """Start the next item of the innermost marked list, with its own label or else its number."""
        self.end_run_ins()
        if not self.stack or self.stack[-1].kind not in ("", "list"):
            self.open(Container("list"))
        inner = self.stack[-1]
        if not inner.kind:
            return self.add(Break("paragraph"))
        inner.count += label is None
        return self._item(label if label is not None else inner.style and numeral(inner.count, inner.style))

    def run_in_item(self, label: str) -> None:
        """Start an item that only its label marks, such as "(b)", in the open list whose labels have the same style."""
        lists = [(at, each) for at, each in enumerate(self.stack) if at >= self._marked() and each.kind == "list"]
        style = "1" if label[0].isdigit() else "i" if label in ROMAN else "a"
        if len(label) == 1 and any(each.label == chr(ord(label) - 1) and each.style == "a" for _, each in lists):
            style = "a"  # the (i) after (h)
        same = next((at for at, each in reversed(lists) if each.style == style), None)
        if same is not None and label != style:
            self.close_from(same + 1)
        else:
            if same is not None and all(each.kind == "list" for each in self.stack[same:]):
                self.close_from(same)
            self.open(Container("list", style=style))
        self._item(label)

    def expects(self, label: str) -> bool:
        """Whether a label starts a lettered list, or is the next letter of one that is open."""
        is_letter = len(label) == 1 and label.isalpha()
        return label == "a" or is_letter and any(each.label == chr(ord(label) - 1) for each in self.stack)

    def _item(self, label: str) -> None:
        self.stack[-1].label = label
        depth = sum(each.kind == "list" for each in self.stack)
        self.add(Break("item", depth, label, run_in=not self.stack[-1].key))

    def _marked(self) -> int:
        """The number of open containers, up to the innermost one whose end is marked."""
        return next((at for at in range(len(self.stack), 0, -1) if self.stack[at - 1].key), 0)

    def _end_run_in_block(self) -> None:
        blocks = (at for at in range(self._marked(), len(self.stack)) if self.stack[at].kind != "list")
        self.close_from(next(blocks, len(self.stack)))
