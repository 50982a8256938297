"""Macro definitions and their expansion. Expansion only rewrites tokens: nothing is executed."""

import copy
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

from derive.reading.blocks import Source, Span, Token, joined
from derive.reading.documents import limits, physics
from derive.reading.documents.conditionals import branch_end, holds_a_step, is_conditional
from derive.reading.documents.lexer import BLANK, Stream, lex, made, raw, spelling, whole
from derive.reading.documents.spellings import DEFAULT_MACROS, FAMILIAR, FIXED, SIZES, commands

PROBLEM = "%problem"  # stands where a macro could not be expanded; its `note` says why


class Parameter(NamedTuple):
    kind: Literal["required", "optional", "size", "flag", "script", "braced", "until", "literal"]
    tokens: Sequence[Token] = ()  # the default, or the delimiter


class Macro(NamedTuple):
    """A macro's body and parameters. One with a `problem` cannot be expanded, and reports that when it is used."""

    body: Sequence[Token]
    parameters: Sequence[Parameter] = ()
    final: bool = False  # `\let` to a built-in command, which keeps its meaning when that name is redefined
    problem: str = ""


_REQUIRED, _OPTIONAL, _STAR = (
    Parameter("required"),
    Parameter("optional"),
    Parameter("flag", made("*", whole(Source("", "*")))),
)
_ARGUMENT_TYPES = {"m": _REQUIRED, "o": _OPTIONAL, "s": _STAR, "g": Parameter("braced")}
_SETTING = re.compile(r"\\([A-Za-z@]+?)(true|false)")
_MAY_BE_A_FLAG = re.compile(r"\\if|.*(?:true|false)$").match
_SIZE_OPTIONS = SIZES | {"", *"01234"}
_INTERNAL = re.compile(r"\\(?:.*@|mathpalette|mathchoice|ooalign|[rl]lap|[hv]box|raisebox|rotatebox|kern)")


class Macros:
    """The definitions in force in one document."""

    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self.kinds: dict[str, str] = {}  # of the environments that `\newtheorem` and `\newlist` made
        self.flags: dict[str, bool] = {}  # the conditionals that `\newif` made
        self.physics = False  # that package is loaded
        self.made = 0

    def copy(self) -> "Macros":
        other = copy.copy(self)
        other.defined, other.kinds, other.flags = dict(self.defined), dict(self.kinds), dict(self.flags)
        return other

    def get(self, name: str) -> Macro | None:
        return self.defined.get(name) or (_default(name) if name in DEFAULT_MACROS else None)

    def define(self, name: str, macro: Macro) -> None:
        # A familiar name keeps its meaning if the new definition only draws the symbol.
        drawn = (name in FAMILIAR or name in physics.COMMANDS) and any(
            _INTERNAL.match(token.text) for token in macro.body
        )
        if name.startswith("\\") and name not in FIXED and not drawn:
            self.defined[name] = macro


@cache
def _default(name: str) -> Macro:
    body = DEFAULT_MACROS[name]
    count = max(map(int, re.findall(r"#(\d)", body)), default=0)
    parameters = [_STAR, Parameter("size"), *[_REQUIRED] * count] if count else []
    shifted = re.sub(r"#(\d)", lambda match: f"#{int(match[1]) + 2}", body)
    return Macro(lex(whole(Source("", shifted))), parameters)


class Expander(Stream):
    """A stream that takes in definitions and expands macros as it is read."""

    def __init__(self, tokens: Sequence[Token], macros: Macros) -> None:
        super().__init__(tokens)
        self.macros = macros
        self.formula_start: int | None = None  # inside a formula: how many tokens macros had made before it
        self.on_use: Callable[[Token], None] = lambda token: None  # of each command in running text
        self.on_left_out: Callable[[Span], None] = lambda span: None  # of a branch that holds a step
        self._spent: dict[int, int] = {}  # by the position of the use
        self._used: dict[int, str] = {}

    def next(self) -> Token | None:
        """The next token that is not a macro. `\\begin{name}` and `\\end{name}` come as one token."""
        stack, defined = self.stack, self.macros.defined
        while stack:
            token = self.last = stack.pop()
            if token.text[0] != "\\":
                return token
            if token.text in (r"\begin", r"\end"):
                name = spelling(self.argument())
                token = Token(f"{token.text}{{{name}}}", self.since(token))
            if self.formula_start is None:
                self.on_use(token)
            text = token.text
            if text not in defined and text not in _BUILT_IN and not _MAY_BE_A_FLAG(text):
                return token
            if result := self._run(token):
                return result
        return None

    def _run(self, command: Token) -> Token | None:
        """Expand a macro or carry out a primitive. Return the token that takes its place, if there is one."""
        text, macro = command.text, self.macros.get(command.text)
        action = _PRIMITIVES.get(text) or (Expander._branch if is_conditional(text) else None)
        if (macro or action) and (problem := self._exhausted()):
            return Token(PROBLEM, command.span, note=problem)
        if macro and macro.final:
            return Token(macro.body[0].text, command.span)
        if macro:
            problem = macro.problem or self._expand(command, macro)
            return Token(PROBLEM, command.span, note=problem) if problem else None
        if action:
            action(self, command)
            return None
        if (setting := _SETTING.fullmatch(text)) and rf"\if{setting[1]}" in self.macros.flags:
            self.macros.flags[rf"\if{setting[1]}"] = setting[2] == "true"
            return None
        if text in physics.POWERS and self.macros.physics and (power := self._power()):
            self.push([*made("^{", command.span), *power, *made("}", command.span)])
        return command

    def since(self, token: Token) -> Span:
        return joined(token.span, self.last.span) if self.last else token.span

    def _exhausted(self) -> str:
        if self.macros.made > limits.DOCUMENT_TOKENS:
            return f"the document's macros expand to more than {limits.DOCUMENT_TOKENS:,} tokens"
        if self.formula_start is not None and self.macros.made - self.formula_start > limits.FORMULA_EXPANSION:
            return f"the formula's macros expand to more than {limits.FORMULA_EXPANSION:,} tokens"
        return ""

    def _expand(self, use: Token, macro: Macro) -> str:
        """Put the macro's expansion on the stream, or say why not."""
        arguments = [self._read(parameter) for parameter in macro.parameters]
        numbered = [found for found, p in zip(arguments, macro.parameters, strict=True) if p.kind != "literal"]
        span, origin = self.since(use), use.span.start
        first = self._used.setdefault(origin, use.text)
        for given, parameter in zip(arguments, macro.parameters, strict=True):
            if parameter.kind == "size" and spelling(given) not in _SIZE_OPTIONS:
                return f"{use.text} is not defined here, so {use.text}[...] is not understood"
        result: list[Token] = []
        for token in macro.body:
            if token.text[0] != "#" or len(token.text) == 1:
                result.append(raw(token.text, span))
            elif token.text == "##":
                result.append(Token("#", span))
            elif (number := int(token.text[1])) <= len(numbered) and len(result) <= limits.USE_TOKENS:
                result += numbered[number - 1]
        cost = len(result) + sum(map(len, arguments)) + 5
        self._spent[origin] = self._spent.get(origin, 0) + cost
        self.macros.made += cost
        if self._spent[origin] <= limits.USE_TOKENS:
            self.push(result)
            return ""
        problem = f"the macro {first} expands without end, or to more than {limits.USE_TOKENS:,} tokens"
        if self._spent[origin] > cost:  # it is the macro's fault, not that of one long argument
            self.macros.defined[first] = Macro((), problem=problem)
        while self.stack and self.stack[-1].span.start == origin:
            self.stack.pop()
        return problem

    def _read(self, parameter: Parameter) -> Sequence[Token]:
        use = self.last
        match parameter.kind:
            case "required":
                return self.argument()
            case "flag":
                return [self.last] if self.accept(parameter.tokens[0].text) and self.last else []
            case "script":
                return self.argument() if self.accept(parameter.tokens[0].text) else []
            case "braced":
                return self.argument() if self.peek() == "{" else []
            case "literal":
                self.accept(parameter.tokens[0].text)
                return []
            case "until":
                return self.until(parameter.tokens[0].text) or []
        given = self.optional()
        return given if given is not None else [Token(t.text, use.span) for t in parameter.tokens if use]

    def _name(self) -> str:
        self.accept("*")
        return spelling(self.argument())

    def _counted_parameters(self) -> list[Parameter]:
        count = spelling(self.optional() or ())
        parameters = [_REQUIRED] * (int(count) if re.fullmatch("[1-9]", count) else 0)
        if (default := self.optional()) is not None:
            parameters[:1] = [Parameter("optional", default)]
        return parameters

    def _new_command(self, command: Token) -> None:
        name, parameters = self._name(), self._counted_parameters()
        body = self.argument()
        if command.text != r"\providecommand" or name not in self.macros.defined:
            self.macros.define(name, Macro(body, parameters))

    def _new_command_with_defaults(self, command: Token) -> None:
        """Carry out `\\newcommandx`, whose second option lists the optional arguments as `1=a, 3`."""
        name, parameters = self._name(), self._counted_parameters()
        defaults = parameters[0].tokens if parameters else ()
        parameters = [_REQUIRED] * len(parameters)
        for _, (number, *value) in groupby((t for t in defaults if t.text not in BLANK), lambda t: t.text == ","):
            if number.text in map(str, range(1, len(parameters) + 1)):
                parameters[int(number.text) - 1] = Parameter("optional", value[1:])
        self.macros.define(name, Macro(self.argument(), parameters))

    def _environment_round_body(self, _: Token) -> None:
        """Carry out `\\NewEnviron`, whose one text has `\\BODY` where the content goes."""
        name, parameters, text = self._name(), self._counted_parameters(), self.argument()
        at = next((at for at, token in enumerate(text) if token.text == r"\BODY"), len(text))
        self.macros.define(rf"\begin{{{name}}}", Macro(text[:at], parameters))
        self.macros.define(rf"\end{{{name}}}", Macro(text[at + 1 :]))

    def _new_environment(self, _: Token) -> None:
        name, parameters = self._name(), self._counted_parameters()
        self.macros.define(rf"\begin{{{name}}}", Macro(self.argument(), parameters))
        self.macros.define(rf"\end{{{name}}}", Macro(self.argument()))

    def _document_command(self, _: Token) -> None:
        name, letters, parameters = self._name(), Stream(self.argument()), []
        problem = ""
        while letters.peek():
            letter = spelling(letters.argument()) or spelling(filter(None, [letters.pop()]))
            if letter == "O":
                parameters.append(Parameter("optional", letters.argument()))
            elif letter in _ARGUMENT_TYPES:
                parameters.append(_ARGUMENT_TYPES[letter])
            elif letter in ("e", "t"):
                parameters += (Parameter("script" if letter == "e" else "flag", [mark]) for mark in letters.argument())
            elif letter.isalpha():
                problem = problem or f"{name} has an argument of type {letter[:20]}, which is not understood"
        self.macros.define(name, Macro(self.argument(), parameters, problem=problem))

    def _def(self, _: Token) -> None:
        name = spelling(self.argument())
        parameters: list[Parameter] = []
        while self.peek() not in ("{", "") and len(parameters) < 30 and (found := self.argument()):
            if found[0].text[0] == "#":
                parameters.append(_REQUIRED)
            elif parameters and parameters[-1] is _REQUIRED:
                parameters[-1] = Parameter("until", found)
            else:
                parameters.append(Parameter("literal", found))
        self.macros.define(name, Macro(self.argument(), parameters))

    def _let(self, _: Token) -> None:
        name = spelling(self.argument())
        self.accept("=")
        meaning = self.argument()[:1]
        if spelling(meaning) in (r"\relax", r"\undefined", r"\@undefined", ""):
            self.macros.defined.pop(name, None)
        else:
            self.macros.define(name, self.macros.get(meaning[0].text) or Macro(meaning, final=True))

    def _math_operator(self, command: Token) -> None:
        name, text = self._name(), self.argument()
        self.macros.define(name, Macro([*made(r"\operatorname{", command.span), *text, Token("}", command.span)]))

    def _paired_delimiter(self, command: Token) -> None:
        name = self._name()
        custom, is_framed = command.text.endswith(("X", "XPP")), command.text.endswith("PP")
        parameters = self._counted_parameters() if custom else [_REQUIRED]
        before = self.argument() if is_framed else []
        left, right = (made(side + spelling(self.argument()) + " ", command.span) for side in (r"\left", r"\right"))
        after = self.argument() if is_framed else []
        inside = self.argument() if custom else [Token("#1", command.span)]
        body = [
            Token(f"#{min(int(t.text[1]) + 2, 9)}", t.span) if re.fullmatch(r"#\d", t.text) else t
            for t in (*before, *left, *inside, *right[:-1], *after)
        ]
        self.macros.define(name, Macro(body, [_STAR, _OPTIONAL, *parameters]))

    def _branch(self, conditional: Token) -> None:
        """Continue in the first branch of a conditional, unless the condition is known to be false.

        A false branch is read too if it has steps and the other has none, since documents hide their solutions that
        way.
        """
        if self._holds(conditional.text):
            return
        stack = self.stack
        middle = branch_end(stack, len(stack))
        end = branch_end(stack, middle) if middle >= 0 and stack[middle].text == r"\else" else middle
        first = stack[middle + 1 :]
        self.macros.made += middle - end if end >= 0 else len(stack)
        is_comment = conditional.text in (r"\iffalse", r"\if", r"\ifmmode") and end >= 0
        if not is_comment and self.formula_start is None and holds_a_step(first):
            if end >= 0 and not holds_a_step(stack[end + 1 : max(middle, 0)]):
                self.macros.made += len(first)
                return
            self.on_left_out(conditional.span)
        del stack[max(middle, 0) :]

    def _holds(self, name: str) -> bool:
        if name == r"\ifmmode":
            return self.formula_start is not None
        if name == r"\ifdefined":
            return spelling(self.argument()) in self.macros.defined
        if name == r"\ifx":
            first, second = spelling(self.argument()), spelling(self.argument())
            meanings = [self.macros.defined.get(name) if name.startswith("\\") else name for name in (first, second)]
            return meanings[0] == meanings[1]
        return self.peek() != "0" if name == r"\if" else self.macros.flags.get(name, name != r"\iffalse")

    def _skip_branch(self, command: Token) -> None:
        end = branch_end(self.stack, len(self.stack))
        self._leave_out(self.stack[end + 1 :], command)
        del self.stack[max(end, 0) :]

    def _leave_out(self, branch: Sequence[Token], command: Token) -> None:
        if self.formula_start is None and holds_a_step(branch):
            self.on_left_out(command.span)

    def _choose(self, command: Token) -> None:
        """Expand a test that takes its two outcomes as arguments."""
        test = [token for token in self.argument() if token.text not in BLANK]
        holds = {
            r"\@ifundefined": "\\" + spelling(test) not in self.macros.defined,
            **dict.fromkeys(commands("IfNoValueTF IfNoValueT IfNoValueF"), not test),
            r"\ifblank": not test,
            r"\ifstrempty": not test,
            r"\ifthenelse": not re.fullmatch(r"\\(?:isempty\{.+\}|equal\{.+\}\{\}|equal\{\}\{.+\})", spelling(test)),
        }.get(command.text, bool(test))
        yes = [] if command.text.endswith(("eF", "nF")) else self.argument()
        no = [] if command.text.endswith("T") else self.argument()
        self.macros.made += len(yes) + len(no)
        self._leave_out(no if holds else yes, command)
        self.push(yes if holds else no)

    def _if_starred(self, _: Token) -> None:
        yes, no = self.argument(), self.argument()
        self.push(yes if self.accept("*") else no)

    def _in_display_style(self, command: Token) -> None:
        """Carry out `\\mathchoice` or `\\mathpalette`, which draw a symbol in each of the four styles."""
        first = self.argument()
        if command.text == r"\mathpalette":
            return self.push([*first, Token(r"\displaystyle", command.span)])
        self.macros.made += sum(len(self.argument()) for _ in range(3))
        return self.push(first)

    def _physics(self, command: Token) -> None:
        self.accept("*")
        latex, arguments = physics.COMMANDS[command.text](self, command.text)
        body = made(latex, self.since(command))
        result = [new for old in body for new in (arguments[int(old.text[1]) - 1] if old.text[0] == "#" else [old])]
        self.macros.made += len(result)
        self.push(result)

    def _power(self) -> list[Token]:
        """Take the 2 of `\\sin[2](x)`, if such an option follows."""
        ahead = [token.text for token in self.stack[:-5:-1]]
        is_power = len(ahead) == 4 and ahead[0] + ahead[2] == "[]" and ahead[3] in ("(", "{")
        return self.optional() or [] if is_power else []

    def _command_named(self, command: Token) -> None:
        name = spelling(self.until(r"\endcsname") or ())
        self.push([Token("\\" + name, command.span)] if name else [])

    def _expand_after(self, _: Token) -> None:
        """Carry out `\\expandafter`, only in the forms that loops use to define a series of macros."""
        held = self.argument() if self.peek().startswith("\\") else []
        if self.peek() in (r"\csname", r"\else", r"\fi"):
            (command,) = self.argument()
            _PRIMITIVES[command.text](self, command)
        self.push(held)

    def _new_flag(self, _: Token) -> None:
        self.macros.flags[spelling(self.argument())] = False

    def _ignore(self, _: Token) -> None:
        pass


_PRIMITIVES: dict[str, Callable[[Expander, Token], None]] = {
    "\\" + name: action
    for names, action in (
        ("newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd", Expander._new_command),
        ("newcommandx renewcommandx", Expander._new_command_with_defaults),
        ("newenvironment renewenvironment", Expander._new_environment),
        ("NewEnviron RenewEnviron", Expander._environment_round_body),
        ("NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand", Expander._document_command),
        ("def gdef edef xdef", Expander._def),
        ("let", Expander._let),
        ("DeclareMathOperator", Expander._math_operator),
        ("DeclarePairedDelimiter DeclarePairedDelimiterX DeclarePairedDelimiterXPP", Expander._paired_delimiter),
        ("else", Expander._skip_branch),
        ("IfNoValueTF IfNoValueT IfNoValueF IfValueTF IfValueT IfValueF", Expander._choose),
        ("IfBooleanTF IfBooleanT IfBooleanF @ifundefined ifblank ifstrempty ifthenelse", Expander._choose),
        ("@ifstar", Expander._if_starred),
        ("mathchoice mathpalette", Expander._in_display_style),
        (" ".join(name[1:] for name in physics.COMMANDS), Expander._physics),
        ("csname", Expander._command_named),
        ("expandafter", Expander._expand_after),
        ("newif", Expander._new_flag),
        ("fi global long relax protect noexpand makeatletter makeatother xspace", Expander._ignore),
    )
    for name in names.split()
}
_BUILT_IN = frozenset((*_PRIMITIVES, *DEFAULT_MACROS, *physics.POWERS))
