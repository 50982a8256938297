"""Follow a document's argument: decide what each relation sign is for, judge it, and remember what it gives."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from derive.checking import questions
from derive.checking.judging import Judgement, Place
from derive.checking.questions import SIGNS, Term, ask_follows, ask_law, ask_relation, condition_term
from derive.checking.readings import Ask, Question, Readings
from derive.checking.solving import Equation, Working
from derive.checking.values import precision
from derive.checking.verdicts import Prover, Step
from derive.checking.world import Budget
from derive.reading import documents
from derive.reading.blocks import Document, ReadError, Span, Token
from derive.reading.definitions import Definition, is_name, is_square, key
from derive.reading.facts import Facts
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.meaning.unfold import Unfolder, as_data
from derive.reading.names import estimated, light, readable, stem
from derive.reading.prose.forms import merged, traits
from derive.reading.prose.statements import Boundary, Reader, SetToZero, Statement
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.shapes.arrays import ROW_GRADIENTS
from derive.reading.syntax.sentences import Line
from derive.reading.tree import MOMENTS, ZERO, Node, literal, make, minus, relation, sym

STRICT = "DERIVE_RAISE"  # with this set in the environment, an error of ours is raised instead of reported
STEP_WORK = 100_000  # evaluations for all the further readings of one step
MAX_ADOPTED = 12  # nodes: a short equation that stands undecided, such as A v = λ v, holds from then on
_OPERATORS = ("diff", "integral", "limit", "argmax", "argmin", "max", "min", *MOMENTS)
_INEQUALITIES = ("<", ">", r"\le", r"\ge")


def check_document(document: Document, *, assume: str = "", prover: Prover | None = None) -> list[Step]:
    """One step for each relation sign, in the order of the text."""
    reader = Reader(documents.read_prose(assume) if assume else ())
    with precision():
        steps = list(Discourse(reader, prover).follow(document))
    order = {id(source): at for at, source in enumerate(document.sources)}
    return sorted(steps, key=lambda step: (order.get(id(step.sign.source), 0), step.sign.start))


@dataclass
class Chain:
    """The chain being read: where it began, and the side that the next link starts from."""

    head: Term
    last: Term
    names: set[str] = field(default_factory=set)
    exact: bool = True  # every link so far is a plain equals sign
    definition: Definition | None = None
    in_working: bool = False  # its first link was an equation being solved
    conditional: bool = False  # its first link is no identity, so it states a condition
    broken: bool = False  # its last link could not be read, or had a shape error


@dataclass
class Link:
    statement: Statement
    at: int
    left: Term
    right: Term
    first: bool

    @property
    def sign(self) -> Token:
        return self.statement.signs[self.at]

    @property
    def place(self) -> Place:
        return Place(self.sign.span, self.left.span, self.right.span)

    @property
    def role(self) -> str:
        return self.statement.cue.role

    @property
    def whole(self) -> Span | None:
        a, b = self.left.span, self.right.span
        return Span(a.source, a.start, b.end) if a and b and a.source is b.source and a.start < b.end else b

    def given(self, message: str) -> Step:
        return Step(self.sign.span, "given", message)

    def undecided(self, message: str, hint: str = "") -> Step:
        return Step(self.sign.span, "undecided", message, self.left.span, self.right.span, hint=hint)


class Discourse:
    def __init__(self, reader: Reader, prover: Prover | None) -> None:
        self.reader, self.prover = reader, prover
        self.chain: Chain | None = None
        self.working = Working()
        self.budget = Budget(STEP_WORK)
        self.derivatives: list[Definition] = []  # shown since the last section began
        self.zero_pending = False  # the text has said "set it to zero", and no equation has come yet
        self.in_list = False  # the statement before was a claim that stood alone
        self.epoch = 0  # counts items and sections
        self.epochs: dict[int, int] = {}  # of each definition
        self.doubted: set[str] = set()
        self.varied: set[str] = set()  # the variables of earlier steps up to a constant
        self.opened: Statement | None = None  # the last statement that imposed an equation
        self.before: Statement | None = None  # the statement before this one
        self.passing: list[Node] = []  # assumed for one case only
        self.shared: dict[int, Step] = {}  # verdicts for the later alternatives of "x = 1 or x = 2"

    @property
    def scope(self) -> Scope:
        return self.reader.scope

    def follow(self, document: Document) -> Iterator[Step]:
        for event in self.reader.read(document.blocks):
            if isinstance(event, Boundary):
                self.cross(event)
            elif isinstance(event, SetToZero):
                self.set_to_zero(event)
            else:
                yield from self.statement(event)

    def cross(self, boundary: Boundary) -> None:
        definitions = self.scope.definitions
        for node in self.passing:
            definitions.conditions = [condition for condition in definitions.conditions if condition is not node]
            definitions.table[key(node)] = [
                found for found in definitions.table.get(key(node), []) if found.name is not node
            ]
        self.passing = []
        if boundary.kind == "paragraph":
            return
        self.epoch += 1
        self.before = None
        self.working.fresh = False
        if boundary.kind != "item":
            self.chain, self.working, self.zero_pending, self.in_list, self.doubted = (
                None,
                self.working.then([]) if boundary.kind == "section" else Working(),
                False,
                False,
                set(),
            )
            self.derivatives = self.derivatives if boundary.kind == "section" else []
            for statement in self.reader.assumptions():
                list(self.statement(statement))

    def set_to_zero(self, phrase: SetToZero) -> None:
        named = Term.of(phrase.named, self.scope).readable if phrase.named else None
        slopes = [found for found in self.derivatives if _order(found.name) == 1] or self.derivatives[-1:]
        slopes = [found for found in slopes if _differentiated(found.name) == _differentiated(slopes[-1].name)]
        if named is not None and named.has("diff"):
            imposed = [Equation(relation(named, "=", ZERO), phrase.named and phrase.named.span)]
        elif slopes:
            newest = {_variable(found.name): found for found in slopes}
            imposed = [Equation(relation(found.latest, "=", ZERO), found.span) for found in newest.values()]
        elif (
            self.chain
            and self.chain.last.readable
            and not self.chain.in_working
            and re.search(r"(?i)\b(this|it|that|expression|which)\b", phrase.words)
            and self.chain.last.tree.free
        ):
            imposed = [Equation(relation(self.chain.last.tree, "=", ZERO), self.chain.last.span)]
        else:
            imposed = []
        if not (self.working and self.working.fresh and not self.derivatives_are_newer()):
            self.working = self.working.then(imposed, implicit=True)
        self.zero_pending = True

    def derivatives_are_newer(self) -> bool:
        return not self.chain or not self.chain.in_working

    def statement(self, statement: Statement) -> Iterator[Step]:
        if not statement.signs:
            tokens = statement.sides[0].tokens
            if statement.sides[0].written is None and any(
                token.text in (r"\subset", r"\notin", r"\mapsto") for token in tokens
            ):
                self.doubted |= {token.text for token in tokens if token.text.isalpha()}
            if (
                not statement.aside
                and statement.sides[0].tokens
                and (
                    statement.display
                    or statement.following is not None
                    and statement.sides[0].written
                    and statement.sides[0].written.size > 1
                )
            ):
                term = Term.of(statement.sides[0], self.scope)
                self.chain = (
                    Chain(term, term)
                    if statement.display or not self.chain or not statement.adjacent or True
                    else self.chain
                )
            return
        outer = self.chain
        continues = statement.continues and self.chain is not None
        indices = frozenset() if continues else questions.free_indices(statement.sides[0])
        if continues and self.chain and (head := self.chain.head.readable) and not head.has("sum", "prod"):
            indices = head.free & set("ijkl")
        terms = [Term.of(side, self.scope, indices) for side in statement.sides]
        if continues and self.chain:
            terms[0] = self.chain.last
        else:
            self.chain = Chain(terms[0], terms[0])
        first = not continues or self.chain is not None and self.chain.head is self.chain.last
        for at in range(len(statement.signs)):
            link = Link(statement, at, terms[at], terms[at + 1], first and at == 0)
            step = self.shared.pop(id(link.sign), None)
            step = replace(step, sign=link.sign.span) if step else self.guarded(link, terms)
            self.advance(link, step)
            yield step
        self.before = self.before if statement.aside else statement
        if statement.aside or not statement.display and outer and statement.declares:
            self.chain = outer

    def guarded(self, link: Link, terms: Sequence[Term]) -> Step:
        statement = link.statement
        in_passing = link.first and not statement.display and not statement.adjacent and link.role != "conclude"
        self.budget = Budget(STEP_WORK // (1 if not in_passing else 10 if link.role == "assume" else 3))
        try:
            return self.link(link, terms)
        except ReadError as error:
            return self.unreadable(link, str(error))
        except RecursionError:
            return link.undecided("the formula nests too deeply")
        except Exception as error:
            if os.environ.get(STRICT):
                raise
            return replace(link.undecided(f"internal error: {type(error).__name__}: {error}"), bug=True)

    def advance(self, link: Link, step: Step) -> None:
        """Note what the chain's head has now been shown to equal."""
        chain = self.chain
        assert chain
        head, right = chain.head.readable, link.right.readable
        chain.last, chain.broken = link.right, step.verdict == "wrong" and step.counterexample is None
        chain.names |= link.left.readable.free if link.left.readable else set()
        chain.conditional |= (
            link.first and step.verdict == "undecided" and not is_name(head or ZERO) and not link.statement.display
        )
        if head is None or right is None or link.statement.cue.false or link.statement.declares:
            return
        if link.sign.text == r"\approx" and chain.definition:
            return
        chain.exact &= link.sign.text in ("=", ":=", r"\equiv") and not right.has("constant", "order", "pm", "mp")
        if chain.in_working:
            if not link.first and chain.exact and step.verdict == "wrong":
                self.working.add(Equation(relation(head, "=", right), link.right.span), False)
            if not (head.op in ("sym", "pow") and chain.definition):
                return
        if not chain.exact or head in right.walk() or not head.free or chain.broken:
            return
        if chain.definition is None and not is_name(head) and (step.verdict != "given" or head.op in _OPERATORS):
            chain.definition = Definition(head, head, right)
            if head.op in (*_OPERATORS, "at", "call") or step.verdict != "undecided":
                self.scope.definitions.add(chain.definition) if key(head).startswith("<") else None
            if _order(head):
                self.derivatives.append(chain.definition)
                self.working.fresh = False
        if chain.definition and not (
            chain.definition.name.name
            and chain.definition.name.name in right.free
            and chain.definition.name.op != "call"
        ):
            chain.definition.latest, chain.definition.span = right, link.right.span

    def unreadable(self, link: Link, reason: str) -> Step:
        statement, left = link.statement, link.left.readable
        written = [side.written for side in statement.sides[link.at : link.at + 2]]
        if link.first and left is not None and is_name(left) and link.sign.text in ("=", ":=", r"\equiv"):
            known = self.scope.definitions.find(left)
            if not known or link.role == "assume":
                self.scope.definitions.forget(left.name)
                self.doubted |= {left.name} if statement.sides[link.at + 1].tokens else set()
                return link.given("a definition")
        if link.first and link.role in ("assume", "reason", "solve") or statement.aside:
            self.doubted |= {node.name for tree in written if tree for node in tree.walk() if node.op == "sym"} - set(
                "ijknN"
            )
            return link.given("an assumption")
        if link.first:
            self.working.fresh = False
            self.doubted |= (
                left.free if left is not None and self.scope.definitions.find(left) and not is_name(left) else set()
            )
        return link.undecided(f"not understood: {reason}")

    def judge(self, ask: Ask, place: Place) -> Judgement:
        return Judgement(ask, self.scope, place, self.budget, self.doubted)

    def confirmed(self, judgement: Judgement) -> Step:
        attempt = judgement.attempt
        if (
            ROW_GRADIENTS in attempt.open
            and not attempt.question.premises
            and attempt.problem
            and not all(side.has("diff") for side in attempt.problem.conclusion.args)
        ):
            self.scope.layout = "row" if ROW_GRADIENTS in attempt.flipped else self.scope.layout or "column"
        return judgement.step(prover=self.prover)

    # What a sign is for

    def link(self, link: Link, terms: Sequence[Term]) -> Step:
        statement, sign, note = link.statement, link.sign.text, link.sign.note.lower().strip(". ")
        if statement.cue.false and (link.first or not statement.continues):
            true = (
                sign in SIGNS
                and link.left.readable
                and link.right.readable
                and (found := self.judge(ask_relation(link.left, sign, link.right), link.place)).holds
            )
            return (
                self.confirmed(found) if true and not found.finding.assumes else link.given("the text calls this false")
            )
        if statement.declares and (link.at == len(statement.signs) - 1 or sign != "="):
            return link.given("a declaration")
        if statement.continues and link.at == 0 and not link.left.span:
            return (
                link.given("nothing comes before this sign")
                if sign in (r"\in", r"\sim", r"\to") or not statement.display
                else link.undecided("nothing comes before this sign")
            )
        if (
            sign in (r"\to", r"\gets", r"\perp", r"\ll", r"\gg", r"\succ", r"\succeq", r"\prec", r"\preceq")
            or sign == r"\in"
            and not self.is_solving(link)
        ):
            plain = link.role == "assume" or sign in (r"\gets", r"\in") or statement.cue.cited or not statement.display
            return (
                link.given("a statement that is taken as it stands")
                if plain
                else link.undecided(f"the relation {sign} is not checked")
            )
        if sign == r"\sim":
            return self.law(link)
        if sign == r"\in":
            return self.solved(link, terms) or link.given("a declaration")
        if sign == "=:" and is_name(link.right.tree):
            return self.define(link, link.right.tree, link.left.tree)
        if (
            sign == ":="
            or note.startswith("def")
            or sign == r"\equiv"
            and is_name(link.left.tree)
            and not self.scope.definitions.find(link.left.tree)
        ):
            left, right = link.left.tree, link.right.tree
            return (
                self.define(link, right, left)
                if not is_name(left) and is_name(right) or not link.first and is_name(right)
                else self.define(link, left, right)
            )
        if sign == "=" and note in ("!", "set", r"\mathrm{set}"):
            return self.impose(link)
        left, right = link.left.tree, link.right.tree
        constants = questions.loose_constants(left, right, self.scope)
        if (
            sign == r"\propto"
            or left.has("constant")
            or right.has("constant")
            or constants
            and not (link.first and is_name(left) and not self.scope.definitions.find(left))
        ):
            return self.up_to_a_constant(link, constants)
        if left.has("order") or right.has("order"):
            small = tuple(
                name for node in (*left.walk(), *right.walk()) if node.op == "order" for name in sorted(node.free)
            )
            found = self.judge(ask_relation(link.left, "=", link.right, "order", small), link.place)
            return (
                self.confirmed(found)
                if found.holds
                else link.given("an expansion")
                if link.role == "assume" or "such that" in link.role
                else found.step(int(link.first))
            )
        return self.equality(link, terms) if sign in ("=", r"\equiv", r"\approx") else self.comparison(link, terms)

    def law(self, link: Link) -> Step:
        if link.statement.cue.cited or link.sign.note.lower().startswith(("a", ".", r"\cdot")):
            return link.given("a limit theorem")
        head = self.chain.head if self.chain and self.chain.exact and not link.first else link.left
        left = head.tree
        if (
            left.op in ("sym", "member")
            and not self.scope.definitions.find(left)
            and not self.scope.definitions.has_value(left.name)
        ):
            return link.given("a declaration")
        found = self.judge(ask_law(head, link.statement.sides[link.at + 1], self.scope), link.place)
        return (
            self.confirmed(found)
            if found.holds
            else link.given("an assumption")
            if link.role == "assume"
            else found.step()
        )

    def up_to_a_constant(self, link: Link, constants: frozenset[str]) -> Step:
        left, right = link.left.tree, link.right.tree
        head = self.chain.head.readable if self.chain else None
        test = (
            "proportional"
            if link.sign.text == r"\propto"
            or any(node.op == "mul" and node.args[0].op == "constant" for node in (left, right))
            else "constant"
        )
        core = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else left
        if link.first and (is_name(core) or core.op == "P") and not self.scope.definitions.find(core):
            if is_name(core):
                body = make(
                    "mul", Node("sym", name=f"Z_{{{stem(core.name)}}}"), questions.without_constants(right, constants)
                )
                body = body if test == "proportional" else questions.without_constants(right, constants)
                self.record(core, Node("fn", (body,), "exp") if core is not left else body)
                self.scope.facts[f"Z_{{{stem(core.name)}}}"] = Facts(bounds=((">", ZERO),))
                self.doubted.discard(core.name)
            return link.given("a definition, up to a constant")
        if left.op == "over" and left.name == "antiderivative" or right.op == "over" and right.name == "antiderivative":
            return self.antiderivative(link, constants)
        judgements = []
        candidates = questions.varying(head, [left, right], self.scope) or [()]
        settled = self.scope.active is not None and self.scope.active.name in candidates[0]
        for names in candidates:
            judgements.append(self.judge(ask_relation(link.left, "=", link.right, test, names, constants), link.place))
            if judgements[-1].holds and settled and len(judgements) > 1:
                if judgements[0].is_wrong(1) or self.scope.active and self.scope.active.name in self.varied:
                    break
                return link.undecided(
                    f"this holds if {readable(names[0])} is what varies", "say what it is a function of"
                )
            if judgements[-1].holds:
                self.varied.update(names)
                self.scope.active = sym(names[0]) if len(names) == 1 else self.scope.active
                return self.confirmed(judgements[-1])
        return link.given("an assumption") if link.first and link.role == "assume" else judgements[0].step()

    def antiderivative(self, link: Link, constants: frozenset[str] = frozenset()) -> Step:
        """Two antiderivatives are compared by their derivatives."""
        sides = [questions.without_constants(term.tree, constants) for term in (link.left, link.right)]
        variable = next(node.args[1] for side in sides for node in side.walk() if node.op == "over")

        def slope(node: Node) -> Node:
            if node.op == "over" and node.name == "antiderivative":
                return node.args[0]
            if not node.has("over"):
                return make("diff", make("add", node, make("mul", ZERO, variable)), variable)
            if (
                node.op in ("add", "neg")
                or node.op == "mul"
                and not any(variable.name in arg.free for arg in node.args[:-1])
            ):
                return node.map(lambda arg: slope(arg) if node.op != "mul" or arg is node.args[-1] else arg)
            raise ReadError("the integral has no limits")

        terms = [Term.known(slope(side), term.span) for side, term in zip(sides, (link.left, link.right), strict=True)]
        found = self.judge(ask_relation(terms[0], "=", terms[1]), link.place)
        return self.confirmed(found) if found.holds else found.step(1)

    def comparison(self, link: Link, terms: Sequence[Term]) -> Step:
        """An inequality, or a "not equal"."""
        if (
            link.sign.text == r"\ne"
            and link.first
            and (
                link.role == "assume" or link.statement.aside or _is_atom(link.left.tree) and _is_atom(link.right.tree)
            )
        ):
            return link.given("an assumption")
        arrow = link.statement.link in ("implies", "iff")
        if arrow and (step := self.solved(link, terms)):
            return step
        found = self.judge(ask_relation(link.left, link.sign.text, link.right), link.place)
        if found.holds:
            return self.confirmed(found)
        if link.first and (step := self.solved(link, terms)):
            return step
        return (
            self.standing(link, terms, found)
            if link.first
            or not self.chain
            or not link.statement.continues
            and link.statement.signs[0].text in _INEQUALITIES
            and link.role in ("assume", "solve")
            else self.within_chain(link, found)
        )

    def equality(self, link: Link, terms: Sequence[Term]) -> Step:
        left, right, scope, chain = link.left.tree, link.right.tree, self.scope, self.chain
        assert chain
        if (
            any(node.name == "antiderivative" for side in (left, right) for node in side.walk())
            and not is_name(left)
            and right.free & {node.args[1].name for node in left.walk() if node.op == "over"}
        ):
            return self.antiderivative(link)
        if link.first and self.declares_moment(link):
            return link.given("a declaration")
        known = scope.definitions.find(left) or (is_square(left) and scope.definitions.find(left.args[0])) or None
        named = is_name(left) and (
            link.first
            or left.name not in chain.names | right.free
            and not known
            and (
                left.op != "call"
                or chain.definition is not None
                and chain.definition.body == left
                and stem(left.name) not in "pPq"
            )
        )
        if named and link.first and not known and (is_square(left) or left in right.walk()):
            named = not (
                is_square(left)
                and left.args[0] in right.walk()
                or (left in right.walk() or not right.free)
                and self.leads_to_a_solution(link)
            )
        unknown = (
            link.first
            and (link.role != "assume" or link.statement.adjacent and self.working.fresh and bool(self.working.derived))
            and light(estimated(key(left).rstrip("_"))) in self.working.names
            and left.op != "call"
        )
        if (unknown or link.first and not named and self.working.implicit) and (
            step := self.solved(link, terms, patient=not unknown or bool(known))
        ):
            return step
        standard = left.op == "call" and (
            stem(left.name) in "pP"
            and left.name in right.free
            or (right.has(*MOMENTS) or left.has("law") or left.name in ("H", "I") and "H" in right.free)
            and usual_meaning(left, scope) is not None
        )
        if named and not known and standard:
            rule = self.against_line_before(
                link, None
            )  # a theorem about standard notation, or else the text's own definition
            if (
                rule.holds
                or link.role != "assume"
                and rule.is_wrong(
                    needs := 2 if right.has(*MOMENTS) else int(not (left.has("law") or "joint" in scope.usage.talk))
                )
            ):
                return self.confirmed(rule) if rule.holds else rule.step(needs)
        if (
            link.first
            and left.op == "fn"
            and left.name in ("log", "ln")
            and left.args[0].op == "call"
            and Unfolder(scope)(left) == left
            and is_name(left.args[0])
            and left.args[0].name not in right.free
        ):
            chain.exact = False
            return self.define(link, left.args[0], Node("fn", (right,), "exp"))
        if named and not known and not self.is_implied(left, right):
            return self.define(link, left, right)
        if link.first and self.restates_zero(link):
            return self.impose(link)
        found = self.against_line_before(link, known if link.first else None)
        if (
            link.first
            and known
            and (
                is_name(left)
                and known.name.op == left.op
                and len(known.name.free) == len(left.free)
                or known.name == left
            )
        ):
            chain.definition = known if known.name == left else None
            if chain.definition and _order(left) and known not in self.derivatives[-1:]:
                self.derivatives.append(known)
        if found.holds:
            self.in_list |= link.first
            return self.confirmed(found)
        if _lists_entries(right) and not found.attempt.error:
            return self.assume(link, relation(left, "=", right))
        if self.names_the_left(link):
            return self.define(link, right, left)
        if (
            link.sign.text == r"\approx"
            and (left.free or right.free or right.op != "num")
            and not (
                found.fails
                and not (found.attempt.problem and found.attempt.problem.quantities)
                and not right.free
                and right.size <= 4
            )
        ):
            return (
                link.given("an approximation")
                if link.statement.cue.cited
                else link.undecided("an approximation is not checked")
            )
        if not link.first:
            return self.within_chain(link, found)
        if named and known:
            return self.restated(link, known, found)
        return self.solved(link, terms) or self.recalled(link, terms) or self.standing(link, terms, found)

    def against_line_before(self, link: Link, known: Definition | None) -> Judgement:
        """A left side that is repeated stands for what it was last shown to equal."""
        latest = known.apply(link.left.tree, latest=True) if known and known.span else None
        if known is None or latest is None:
            return self.judge(ask_relation(link.left, link.sign.text, link.right), link.place)
        before = Term.known(latest, known.span, link.left.nabla)
        near = known.name == link.left.tree and (link.statement.adjacent or is_name(known.name))
        found = (
            self.judge(ask_relation(before, link.sign.text, link.right), replace(link.place, before=known.span))
            if near
            else None
        )
        if found and found.holds:
            return found
        direct = self.judge(ask_relation(link.left, link.sign.text, link.right), link.place)
        return (
            found
            if found and not direct.holds and found.is_wrong() and not (found.attempt.error and direct.fails)
            else direct
        )

    def is_implied(self, name: Node, body: Node) -> bool:
        """Whether a name that has no definition is nonetheless fixed by those that exist."""
        if name.op == "call":
            return self.scope.definitions.has_value(name.name) and bool(Unfolder(self.scope)(name) != name)
        owners = (name.name, *self.scope.twins(name.name)) if name.op == "member" else ()
        if any(self.scope.definitions.has_value(owner) for owner in owners) and Unfolder(self.scope)(name) != name:
            return True
        base = name.args[0] if is_square(name) else name
        return (
            base not in body.walk()
            and base in Unfolder(self.scope)(body).walk()
            and not body.has("argmax", "argmin")
            and base.name in Unfolder(self.scope)(body).free
            and not (self.scope.definitions.table.get(base.name) or False)
        )

    def names_the_left(self, link: Link) -> bool:
        """`... = S`, where S is new, gives the left side a name."""
        right, scope = link.right.tree, self.scope
        if (
            not is_name(right)
            or right.op == "call"
            and stem(right.name) in "pPq"
            or scope.definitions.find(right)
            or not self.chain
            or link.sign.text != "="
        ):
            return False
        name = key(right).rstrip("_()")
        written = Unfolder(scope)(link.left.tree)
        parameters = {
            other
            for found in written.free
            for part in (scope.about(found).law, scope.about(found).mean, scope.about(found).variance)
            if part
            for other in part.free
        }
        seen = name in self.chain.names | written.free | parameters | scope.usage.counts or any(
            scope.definitions.has_value(twin) for twin in scope.twins(name)
        )
        return (
            not seen
            and bool(written.free)
            and not (scope.is_declared(name) and link.role != "assume")
            and not self.is_solving(link)
            and Unfolder(scope)(right) == right
        )

    # Definitions

    def record(self, name: Node, body: Node, span: Span | None = None) -> Definition:
        scope = self.scope
        base = (name.args[0] if is_square(name) else name).name
        if scope.definitions.find(name):
            scope.definitions.forget_results(base)
        if is_square(name):
            scope.definitions.table.pop(base, None) if name.args[0].op == "sym" else None
        noise = as_data(name, body, scope)
        definition = Definition(name, body, body, span, "chance" if noise else "")
        scope.definitions.add(definition)
        if noise:
            scope.definitions.add(Definition(noise[0], noise[1], noise[1], None, "data"))
        scope.refresh(base)
        self.doubted.discard(base)
        self.epochs[id(definition)] = self.epoch
        return definition

    def define(self, link: Link, name: Node, body: Node) -> Step:
        base = name.args[0] if is_square(name) else name
        if base in body.walk() and base.op != "call" or link.sign.text == r"\approx" and body.free:
            return link.given("an update rule" if link.sign.text != r"\approx" else "an approximation")
        if (
            base.op == "sym"
            and base.name in "ijkl"
            and (body.op == "sym" or base.name in self.scope.usage.counts | set("ij"))
        ):
            return link.given("a condition on an index")
        if body.has("constant", "order", "pm", "mp") or body.op == "tuple" and not body.name:
            return link.given("a definition")
        definition = self.record(name, body, link.right.span if name is link.left.tree else link.left.span)
        if not is_name(name) and self.chain:
            self.scope.definitions.conditions.append(relation(name, "=", body))
        if link.statement.cue.passing and not body.free:
            self.passing.append(name)
        if self.chain and link.first and name is link.left.tree:
            self.chain.definition = definition
        self.in_list = False
        self.working.fresh &= not link.statement.display
        return link.given("a definition")

    def restated(self, link: Link, known: Definition, found: Judgement) -> Step:
        """A defined name is given a value that it does not have: a new definition, or a slip."""
        left, statement = link.left.tree, link.statement
        same_passage = self.epochs.get(id(known)) == self.epoch and left.name not in self.scope.stale
        instance = (
            known.name != left
            and left.op == "call"
            and any(arg.op not in ("sym", "given", "member") for arg in left.args)
        )
        numbers = not known.body.free and not link.right.tree.free and known.body.size <= 2
        heads_a_rule = (
            any(line.chain.link == "implies" and line in statement.formula.lines for line in statement.following[:1])
            and left.op == "call"
            or r"\to" in [sign.text for sign in statement.signs]
        )
        a_case = (
            literal(link.right.tree) is not None
            and left.op == "sym"
            and bool(known.latest.free)
            and not statement.continues
            and statement.link == "comma"
        )
        if (
            link.role == "assume"
            or statement.aside
            or not instance
            and (
                heads_a_rule
                or a_case
                or self.before is None
                and link.role != "conclude"
                or numbers
                and (not statement.adjacent or known.latest is known.body and link.right.tree.size <= 2)
                or not same_passage
                and link.role != "conclude"
                and not found.is_wrong(2)
            )
            or left in link.right.tree.walk()
            or not instance
            and not statement.adjacent
            and left.op == "sym"
            and link.right.tree.free > known.latest.free
            and link.role != "conclude"
        ):
            if instance and link.role == "assume":
                return self.assume(link, relation(left, "=", link.right.tree))
            return self.define(link, left, link.right.tree)
        step = found.step(0 if same_passage or instance else 1)
        if step.verdict == "undecided" and self.chain and not instance:
            self.chain.definition = (
                self.chain.definition or known
                if known.name == left
                else self.record(left, link.right.tree, link.right.span)
            )
        return step

    def declares_moment(self, link: Link) -> bool:
        """E[X] = m says what the mean of X is, where nothing has yet."""
        left, right, scope = link.left.tree, link.right.tree, self.scope
        if (
            left.op not in ("E", "Var", "Cov")
            or left.args[-1].op == "given"
            or right.has(*MOMENTS, "over", "integral", "call")
            or link.sign.text != "="
        ):
            return False
        subject, which = left.args[0], "mean" if left.op == "E" else "variance"
        if left.op == "E" and (
            is_square(subject) or subject.op == "mul" and subject.args[1:] == (make("transpose", subject.args[0]),)
        ):
            subject, which = subject.args[0], "square"
        if subject.op not in ("sym", "member") or left.op == "Cov" and left.args[1].name != subject.name:
            return False
        name = (
            label_of(subject)
            if subject.op == "member" and len(subject.free) == 1 and not scope.about(subject.name).length
            else subject.name
        )
        facts = scope.about(name)
        if left.op == "Cov" and left.args[1] != subject:
            which = "covariance"
        if which == "square" and facts.mean and subject.op == left.args[0].args[0].op:
            mean = facts.mean
            which, right = (
                "variance",
                right if mean == ZERO else minus(right, make("mul", mean, make("transpose", mean))),
            )
        defined = Unfolder(scope, chance=True)(subject) != subject
        if (
            which == "square"
            or defined
            or facts.law
            or facts.density
            or facts.choices
            or name in right.free
            or "constant" in facts.traits
            or getattr(facts, which)
            and link.role != "assume"
        ):
            return False
        if which == "covariance" and (right == ZERO or "independent" in facts.traits):
            if "independent" in facts.traits:
                return False
            new = traits("random", "independent")
        else:
            indices = subject.args if name == subject.name and subject.op == "member" and len(subject.free) > 1 else ()
            new = replace(traits("random"), indices=indices, **{which: right})
        self.reader.declare({name: merged(Facts(), new)})
        return True

    # Equations that are assumed or solved

    def restates_zero(self, link: Link) -> bool:
        left, right = link.left.tree, link.right.readable
        slope = _order(left) == 1 and right == ZERO or _order(right) == 1 and left == ZERO
        return slope and (self.zero_pending or link.role in ("assume", "solve"))

    def impose(self, link: Link) -> Step:
        """The two sides are made equal, as the start of some solving."""
        equation = Equation(
            questions.both_signs(relation(link.left.tree, SIGNS.get(link.sign.text, "="), link.right.tree)), link.whole
        )
        self.open(link, equation)
        return link.given("a condition that is imposed")

    def open(self, link: Link, equation: Equation) -> None:
        working, statement = self.working, link.statement
        system = (
            working.imposed
            and not working.derived
            and not working.implicit
            and (
                working.fresh and statement.adjacent or statement.link == "comma" or self.zero_pending and working.fresh
            )
        )
        system = (
            system
            or working.imposed
            and not working.derived
            and not working.implicit
            and _order(self.chain.head.readable if self.chain else None) == 1
            and statement.adjacent
        )
        self.working = working.then([*working.imposed, equation] if system else [equation])
        self.zero_pending, self.in_list, self.opened = False, False, statement
        if self.chain:
            self.chain.in_working = True

    def assume(self, link: Link, condition: Node) -> Step:
        indices = sorted(condition.free & set("ijkl"))
        distinct = len(indices) == 2 and any(
            line.signs == [r"\ne"] for line in (*link.statement.following[:1], *link.statement.formula.lines)
        )
        if distinct and condition.op == "rel":
            condition = condition.map(
                lambda side: make("mul", make("indicator", relation(sym(indices[0]), "!=", sym(indices[1]))), side)
            )
        if condition.free and not condition.has("call") and self.can_be_met(condition):
            self.scope.definitions.conditions.append(condition)
            self.passing += [condition] * link.statement.cue.passing
        else:
            self.doubted |= {node.name for node in condition.walk() if node.op == "call"} or condition.free - set(
                "ijknN"
            )
        return link.given("an assumption")

    def can_be_met(self, condition: Node) -> bool:
        question = Question(relation(ZERO, "=", ZERO), premises=(condition,))
        return Readings(lambda flipped: question, self.scope, Budget(STEP_WORK // 8)).can_be_met()

    def is_solving(self, link: Link) -> bool:
        statement = link.statement
        return (
            bool(self.working)
            and link.first
            and (statement.link in ("implies", "iff") or self.working.fresh and link.role != "assume")
        )

    def condition(self, link: Link, terms: Sequence[Term]) -> tuple[Term, list[Token]]:
        """The link as a condition, with the links and alternatives that belong to it, and their signs."""
        statement = link.statement
        signs = [sign.text for sign in statement.signs]
        count = len(signs) if all(sign in _INEQUALITIES for sign in signs) and link.at == 0 else 1
        span = link.whole
        parts = [
            condition_term(
                terms[link.at :], signs[link.at : link.at + count], statement.sides[link.at :], self.scope, span
            )
        ]
        others = statement.signs[link.at + 1 : link.at + count]
        for line in statement.following if len(signs) == 1 else ():
            same = [token.text for token in line.sides[0].tokens] == [token.text for token in statement.sides[0].tokens]
            nearby = any(line is other for other in statement.formula.lines)
            if not (
                line.chain.link == "or"
                or same
                and len(line.signs) == 1
                and (
                    line.chain.link == "comma"
                    or not nearby
                    and not statement.display
                    and _joined_by_or(statement, line)
                )
            ):
                break
            parts.append(
                condition_term(
                    [Term.of(side, self.scope) for side in line.sides], line.signs[:1], line.sides, self.scope, span
                )
            )
            others.append(line.chain.signs[0])
        if len(parts) == 1:
            return parts[0], others
        return Term(lambda flipped: (make("or", *(part.read(flipped)[0] for part in parts)), frozenset()), span), others

    def solved(self, link: Link, terms: Sequence[Term], patient: bool = False) -> Step | None:
        """The verdict on an equation as a consequence of those being solved; None if it is not meant as one."""
        working, statement = self.working, link.statement
        if not working or not link.first or statement.aside:
            return None
        left = link.left.tree
        if (
            (_is_computed(left) or left.op == "call")
            and statement.link not in ("implies", "iff")
            and not self.restates_zero(link)
            and all(estimated(name) == name for name in left.free)
            and link.right.readable != ZERO
        ):
            return None  # a derivative or a function's value is worked out at any point, not just at a solution
        conclusion, others = self.condition(link, terms)
        names = {light(estimated(name)) for name in conclusion.tree.free}
        if not names & working.names and not any(
            self.scope.definitions.find(node) for node in conclusion.tree.walk() if node.op in ("sym", "call")
        ):
            return None
        equation, tried = Equation(conclusion.tree, conclusion.span), []
        if (
            working.implicit
            and any(
                known.condition in (equation.condition, equation.condition.with_args(*equation.condition.args[::-1]))
                for known in working.imposed
            )
            or self.restates_zero(link)
        ):
            others_imposed = [
                known
                for known in working.imposed
                if known.condition != equation.condition
                and (len(working.imposed) > 1 or not working.implicit and not working.derived)
            ]
            self.working = working.then([*others_imposed, equation])
            self.zero_pending = False
            if self.chain:
                self.chain.in_working = True
            return link.given("a condition that is imposed")
        opaque = working.last.condition.has("over", "argmax", "argmin", "P") or conclusion.tree.has(
            "over", "argmax", "argmin"
        )
        if opaque and statement.link not in ("implies", "iff"):
            return None
        aimed = working.fresh or statement.link in ("implies", "iff") or bool(questions.isolated(conclusion.tree))
        for premises in islice(working.premises(), None if aimed else 1):
            found = self.judge(
                ask_follows([premise.condition for premise in premises], conclusion, self.scope),
                Place(link.sign.span, premises[0].span, conclusion.span),
            )
            if found.holds:
                step = self.both_ways(link, conclusion, premises, found)
                self.shared |= {id(sign): step for sign in others}
                return self.keep(link, equation, step, step.verdict != "wrong", premises)
            tried.append((premises, found))
        arrow = statement.link in ("implies", "iff")
        near = (
            arrow
            or working.fresh
            and (
                link.role in ("", "conclude")
                or statement.adjacent
                and statement.display
                or working.implicit
                or link.role == "solve"
                and bool(questions.isolated(conclusion.tree))
            )
        )
        new_system = (
            not arrow
            and not working.derived
            and not working.implicit
            and statement.adjacent
            and (
                len(names | working.names) > len(working.imposed)
                and self.ends_in_numbers(link, names)
                or not self.is_rearranging(tried[0][1], names)
            )
        )
        unrelated = (
            not (arrow or statement.adjacent)
            and not set(tried[0][1].attempt.question.unknowns) & tried[0][1].attempt.question.conclusion.free
        )
        finished = (
            not working.last.condition.args[-1].free
            and working.last.condition.args[0].op == "sym"
            and not (arrow or statement.adjacent and statement.display)
        )
        if (
            not near
            or unrelated
            or finished
            or link.sign.text != "="
            and (
                working.last.condition.name == "="
                or not statement.display
                or not working.last.condition.free <= conclusion.tree.free
            )
            and not arrow
            or new_system
            or patient
            and self.is_identity(link)
        ):
            return None
        premises, found = max(
            tried[: len(working.imposed) if working.implicit else 1] + tried[-1:] * (len(working.imposed) > 1),
            key=lambda pair: pair[1].is_wrong() + (pair[1].mend(1) is not None),
        )
        if (
            found.attempt.result.partly
            and not (arrow or statement.adjacent)
            and found.attempt.problem
            and found.attempt.problem.conclusion.name == "="
        ):
            step = link.undecided("this keeps only some of the solutions", "say which values the unknown may take")
        else:
            step = found.step(2 * any(not other.fails or other.finding.unsettled for _, other in tried[1:]))
        if (
            step.verdict == "undecided"
            and not arrow
            and not statement.adjacent
            and (not names <= working.names or self.zero_pending and not questions.isolated(conclusion.tree))
        ):
            return None
        self.shared |= {id(sign): step for sign in others}
        return self.keep(link, equation, step, False, premises)

    def recalled(self, link: Link, terms: Sequence[Term]) -> Step | None:
        """An equation that restates a result of earlier work."""
        conclusion = self.condition(link, terms)[0]
        for earlier in self.working.then([]).earlier:
            if earlier.condition.free == conclusion.tree.free:
                found = self.judge(
                    ask_follows([earlier.condition], conclusion, self.scope),
                    Place(link.sign.span, earlier.span, conclusion.span),
                )
                if found.holds or found.is_wrong(2):
                    self.open(link, Equation(conclusion.tree, conclusion.span))
                    return self.confirmed(found) if found.holds else found.step(2)
        return None

    def is_identity(self, link: Link) -> bool:
        return (
            link.sign.text in SIGNS
            and self.judge(ask_relation(link.left, link.sign.text, link.right), link.place).holds
        )

    def ends_in_numbers(self, link: Link, names: set[str]) -> bool:
        """Whether a later line finds a number for one of several unknowns, which one equation cannot do."""
        if any(self.scope.definitions.has_value(name) for name in names):
            return False
        lines = [[side.written for side in (line.sides[0], line.sides[-1])] for line in link.statement.following[:4]]
        return any(
            left and right and left.op == "sym" and left.name in names and not right.free for left, right in lines
        )

    def is_rearranging(self, found: Judgement, names: set[str]) -> bool:
        """Whether a second equation reworks the first, as opposed to joining it in a system."""
        unknowns = [name for name in self.working.names & names if name not in self.scope.usage.counts]
        attempt = found.attempt
        several = (
            len(attempt.question.unknowns) > 1
            or len(unknowns) > 1
            and attempt.problem is not None
            and sum(node.op == "num" for node in attempt.problem.conclusion.walk()) > 0
            and all(stem(name) in "xyzab" for name in unknowns)
        )
        if names - self.working.names and not any(
            self.scope.definitions.has_value(name) for name in names | self.working.names
        ):
            return False
        return not several or found.mend(1) is not None or bool(questions.isolated(attempt.question.conclusion))

    def both_ways(self, link: Link, conclusion: Term, premises: Sequence[Equation], found: Judgement) -> Step:
        if link.statement.link != "iff" or list(premises) != [self.working.last]:
            return self.confirmed(found)
        back = self.judge(ask_follows([premises[0].condition], conclusion, self.scope, swap=True), found.place)
        if back.holds:
            return self.confirmed(found)
        step = back.step()
        return (
            replace(
                step,
                message="this follows from the line before, but is not equivalent to it",
                slip="one direction only",
                hint="it holds with ⇒",
                fault=None,
            )
            if step.verdict == "wrong"
            else step
        )

    def keep(self, link: Link, equation: Equation, step: Step, follows: bool, source: Sequence[Equation]) -> Step:
        self.working.add(equation, follows, tuple(source))
        self.zero_pending = self.in_list = False
        left = link.left.tree
        if self.chain:
            self.chain.in_working = True
            base = left.args[0] if is_square(left) else left
            if (
                base.op == "sym"
                and estimated(base.name) != base.name
                and equation.condition.name == "="
                and base.name not in link.right.tree.free
            ):
                known = self.scope.definitions.find(left)
                self.chain.definition = (
                    known
                    if known and step.verdict != "wrong" and not known.body.has("argmax", "argmin")
                    else self.record(left, link.right.tree, link.right.span)
                )
        return step

    def within_chain(self, link: Link, found: Judgement) -> Step:
        """A later link of a chain that is no identity."""
        chain, right = self.chain, link.right.tree
        assert chain
        head = chain.head.readable
        is_number = literal(right) is not None or right.op in ("zeros", "matrix") and not right.free
        if link.sign.text == "=" and is_number and head is not None and link.left.tree.free:
            solving = self.zero_pending or link.role in ("solve", "assume") or self.leads_to_a_solution(link)
            if (
                _order(head) == 1
                and right == ZERO
                and (solving or not found.is_wrong(2))
                or solving
                and not link.statement.continues
                and not found.is_wrong(2)
                or chain.in_working
                and link.at == 1
                and link.left.tree.free
                and self.working.last in self.working.imposed
            ):
                return self.impose(link)
        if (
            self.working
            and (
                chain.in_working
                or self.working.names & {light(estimated(name)) for name in link.left.tree.free | right.free}
            )
            and link.sign.text in SIGNS
        ):
            conclusion = condition_term([link.left, link.right], [link.sign.text], (), self.scope, link.right.span)
            for premises in self.working.premises():
                if chain.in_working or len(premises) > 1 or premises[0] is self.working.last:
                    under = self.judge(
                        ask_follows([premise.condition for premise in premises], conclusion, self.scope), link.place
                    )
                    if under.holds and (
                        chain.in_working or any(estimated(name) != name for name in link.left.tree.free | right.free)
                    ):
                        return self.confirmed(under)
        if chain.broken and found.attempt.error:
            return link.undecided("the shapes in the line before do not fit")
        if (
            _is_atom(link.left.tree)
            and _is_atom(right)
            and (
                link.left.tree.free
                or right.free
                or "." not in link.left.tree.name + right.name
                and not link.statement.continues
            )
            and not (
                link.statement.continues and found.is_wrong() and not found.attempt.problem.conclusion.free
                if found.attempt.problem
                else False
            )
        ):
            return link.undecided("this is no identity, and nothing before it implies it")
        if link.statement.cue.cited and not found.is_wrong(2):
            return link.given("a cited theorem")
        if (
            (link.role in ("assume", "reason") or chain.conditional)
            and not link.statement.continues
            and not link.statement.display
            and not found.is_wrong(2)
            and link.left.tree.free
        ):
            return self.assume(link, relation(link.left.tree, SIGNS[link.sign.text], right))
        return found.step()

    def leads_to_a_solution(self, link: Link) -> bool:
        """Whether the lines that follow work this one down to `x = ...`."""
        following = link.statement.following
        if following and following[0].chain.link in ("implies", "iff") and following[0].sides[0].tokens:
            return True
        names = {light(estimated(name)) for term in (link.left, link.right) for name in term.tree.free}
        for line in following:
            if not line.sides[0].tokens:
                continue
            trees = [Term.of(side, self.scope).readable for side in line.sides[:2]]
            if (
                trees[0] is None
                or trees[1] is None
                or not {light(estimated(name)) for tree in trees if tree for name in tree.free} & names
            ):
                return False
            alone = questions.isolated(relation(trees[0], "=", trees[1]))
            if (
                alone
                and light(estimated(alone[0])) in names
                and not self.scope.definitions.has_value(alone[0])
                and is_name(trees[0])
            ):
                return True
        return False

    def standing(self, link: Link, terms: Sequence[Term], found: Judgement) -> Step:
        """A relation that stands first, is no identity and follows from nothing: a condition, or a slip."""
        statement, (left, right) = link.statement, (link.left.tree, link.right.tree)
        problem = found.attempt.problem
        closed = problem is not None and not problem.conclusion.free
        computes = _is_computed(left) and (right != ZERO or not _order(left)) or closed
        in_list, self.in_list = self.in_list, False
        condition = self.condition(link, terms)[0].tree if link.first else relation(left, SIGNS[link.sign.text], right)
        equation = Equation(condition, link.whole)
        if statement.cue.cited and not closed:
            return link.given("a cited theorem")
        if link.role == "assume" or statement.aside or link.role == "reason" and not statement.display:
            worked_out = left.op in ("limit", "integral") or left.op == "diff" and right != ZERO
            if not statement.aside and (
                statement.display and found.is_wrong(int(not closed) * 2) or worked_out and found.is_wrong()
            ):
                return found.step()
            if not closed or not found.fails:
                self.open(link, equation) if link.first and not statement.aside and not (
                    self.working.fresh and self.working.derived
                ) else None
                if self.chain:
                    self.chain.in_working = False
                return self.assume(link, condition)
        another_rule = (
            in_list
            and statement.adjacent
            and left.op == "diff"
            and left.args[0].op not in ("call", "sym")
            and not self.scope.definitions.find(left)
        )
        computes |= another_rule
        opens = (
            self.zero_pending
            or self.leads_to_a_solution(link)
            or _order(left) == 1
            and right == ZERO
            and not another_rule
        )
        if found.attempt.error and statement.display and found.is_wrong():
            self.in_list = True
            return found.step()
        system = (
            self.opened is self.before
            and bool(self.working.imposed)
            and not self.working.derived
            and self.working.fresh
            and (statement.adjacent or statement.link == "comma")
            and not self.working.implicit
        )
        if (
            not closed
            and statement.link not in ("implies", "iff")
            and (len(statement.signs) == 1 or ZERO in (left, right) or statement.signs[0].text != "=")
            and (
                opens
                and not (computes and found.is_wrong(2 if ZERO in (left, right) or not self.zero_pending else 0))
                or (link.role == "solve" or system)
                and not computes
                and not found.is_wrong(2)
            )
        ):
            self.open(link, equation)
            return self.assume(link, condition) if left.op in MOMENTS else link.given("a condition that is imposed")
        sides = [
            {name for name in side.free if name not in "ijkl"}
            for side in (problem.conclusion.args if problem and problem.conclusion.op == "rel" else (left, right))
        ]
        linear = len(sides[0]) == 1 and not any(side.has("pow", "fn", "div", "sum", "prod") for side in (left, right))
        balanced = (
            sides[0] == sides[1]
            and not linear
            or (sides[0] < sides[1] or sides[1] < sides[0])
            and statement.display
            and min(left.size, right.size) > 6
        )
        listed = (
            in_list
            and (statement.adjacent or statement.formula.maths.display or self.epoch)
            and all(self.scope.is_declared(name) or name in self.scope.usage.counts for name in sides[0] | sides[1])
        )
        slight = not statement.display and left.size + right.size < 7 and not closed  # "so A^2 = A" states a property
        ordered = link.sign.text in _INEQUALITIES and not closed
        plain = (
            balanced
            or listed
            or computes
            and not ordered
            or found.attempt.error
            or statement.link in ("implies", "iff")
        )
        step = found.step(2 if slight and not listed else 0 if plain else 1)
        if step.verdict == "wrong":
            self.in_list = True
            self.working = (
                Working([equation])
                if statement.following and statement.following[0].chain.link in ("implies", "iff")
                else self.working
            )
            self.working.fresh = False
        elif link.first and not closed:
            if (
                computes
                and not right.has(*_OPERATORS)
                and left.op in MOMENTS
                and found.fails
                and not right.free & left.free
            ):
                return self.assume(link, condition)
            if not computes:
                self.open(link, equation)
                if self.chain:
                    self.chain.in_working = False
                if found.fails and not found.attempt.error and link.sign.text == "=" and condition.size <= MAX_ADOPTED:
                    self.assume(link, condition)
        return step


def _is_atom(node: Node) -> bool:
    return node.op in ("sym", "member") or literal(node) is not None


def _lists_entries(node: Node) -> bool:
    """A matrix of subscripted names, all different, only says what the entries are called."""
    cells = [cell for row in node.args for cell in row.args] if node.op == "matrix" else []
    return (
        len(set(cells)) == len(cells) > 1
        and all(cell.op == "member" for cell in cells)
        and len({cell.name for cell in cells}) == 1
    )


def _is_computed(node: Node) -> bool:
    """Whether a side asks for something to be worked out: a derivative, an integral, an expectation, a defined function."""
    return (
        node.op in (*_OPERATORS, "at") or node.op in ("neg", "mul", "transpose", "fn") and _is_computed(node.args[-1])
    )


def _core(node: Node | None) -> Node | None:
    while node is not None and node.op in ("at", "transpose"):
        node = node.args[0]
    return node


def _order(node: Node | None) -> int:
    """How many times a side is a derivative."""
    core = _core(node)
    if core is not None and core.op == "matrix":
        core = core.args[0].args[0]
    return 1 + _order(core.args[0]) if core is not None and core.op == "diff" else 0


def _variable(derivative: Node) -> Node | None:
    core = _core(derivative)
    return core.args[-1] if core else None


def _differentiated(derivative: Node) -> object:
    core = _core(derivative)
    body = core.args[0] if core else derivative
    return body.name if body.op == "call" else body


def _joined_by_or(statement: Statement, line: Line) -> bool:
    a, b = statement.sides[-1].span, line.sides[0].span
    return bool(
        a
        and b
        and a.source is b.source
        and re.fullmatch(r"[\s$,\\()]*(or|and)[\s$\\()]*", a.source.text[a.end : b.start])
    )
