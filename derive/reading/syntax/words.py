"""Which runs of letters are words: `Var(X)` and `RSS` are, `AB` is not."""

import re
from collections.abc import Sequence
from itertools import groupby, islice, takewhile

from derive.reading.blocks import Span, Token, joined
from derive.reading.documents.words import CONNECTIVES, FUNCTIONS, is_word
from derive.reading.families import family_named
from derive.reading.functions import function_named
from derive.reading.names import GREEK
from derive.reading.patterns import Lazy
from derive.reading.syntax.fonts import with_fonts_on_letters

ACRONYMS = frozenset(
    "LL NLL MSE RMSE MAE RSS TSS ESS SSE SSR SST SS SE KL JS ELBO MLE MAP "
    "OLS BCE CE TP TN FP FN TPR FPR IG AIC BIC GLS GCV MSPE MISE IMSE ATE ATT SNR SSB SSW MSR MSB MSW "
    "SXX SXY SYY SSX SSY SSXY SSreg SSres SStot VAR COV".split()
)
# Too short to be told from a product by their form.
_SHORT_NAMES = frozenset("net out new old obs ref opt err Net Out Obj Err Reg Acc Ent".split())
CONSTANT = Lazy(
    r"(?i)\(?(some |a )?const(ant)?s?\.?\)?|cst\.?|.*(independent of|not (depend|involv)|free of|constant (in|w)).*"
)
_LINKING = frozenset(
    "and or for if iff where with when whenever since because by as so then thus hence therefore otherwise else all "
    "using from given but s.t. st i.e. e.g. gives giving is are at in to of let set qed".split()
)
_TRANSPOSED = (["^", "T"], ["^", r"\top"])  # LL^T is no log-likelihood
_NAME = Lazy(r"[A-Za-z](?=[a-z]*[aeiou])[a-z]{3,}")
_IDEOGRAPH = Lazy(r"[\u3040-\u9fff\uac00-\ud7af]")
_THOUSANDS = Lazy(r"(?<![\d.,_^])[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)")
_DIGITS = frozenset("0123456789")
_IID = Lazy(r"(?i)(?:[_^](\{)|,|\\quad)?i\.?i\.?d\.?(?(1)\})")
_ARITHMETIC = ("+", "-", "/", r"\cdot", r"\times")
# Words for what is left out, such as "lower order terms", name nothing.
_PHRASE = Lazy(
    r"(?i)(?!.*\b(?:terms?|stuff|something|order|things?|h\.o\.t|so on)\b)"
    r"(?!(?:by|since|because|using|where|with|for|if|and|or|as|from|i\.e|e\.g|s\.t)\b)[a-z]+(?:[-. ]+[a-z]+){1,5}\.?"
)
_INSIDE = Lazy(r"argmax|argmin|log|exp|tanh|sin|cos|det|Var|Cov|max|min|ln")


def is_prose(token: Token) -> bool:
    """Whether upright text is a remark or a linking word, as opposed to a name."""
    if not token.word or function_named(token.text) or CONSTANT.fullmatch(token.text):
        return False
    return token.text.lower().strip(",.:") in _LINKING or not _is_name(token.text)


def _is_name(text: str) -> bool:
    return re.fullmatch(r"[^\W\d][\w-]*", text) is not None


def is_ideographic(token: Token) -> bool:
    return token.word and _IDEOGRAPH.match(token.text) is not None


def covering(tokens: Sequence[Token]) -> Span:
    """The span from the first token to the last."""
    return joined(tokens[0].span, tokens[-1].span)


def join_words(tokens: Sequence[Token]) -> list[Token]:
    """Make word tokens of the letter runs that spell a function or a name."""
    result: list[Token] = []
    start = 0
    while start < len(tokens):
        end = start + 1
        script = start > 0 and tokens[start - 1].text in ("_", "^")
        if _is_letter(tokens[start]) and not script:
            while end < len(tokens) and _is_letter(tokens[end]) and not tokens[end].spaced:
                end += 1
        if end - start == 1:
            result.append(tokens[start])
        elif phrase := _typed_phrase(tokens, start):
            result.append(_word(tokens[start : (end := start + len(phrase.replace(" ", "")))], phrase))
        elif _is_trace(tokens[start : start + 4]):
            result.append(_word(tokens[start : start + 2], "tr"))
            end = start + 2
        else:
            applied = end < len(tokens) and tokens[end].text in ("(", "[", r"\{")
            is_gram = [token.text for token in tokens[end : end + 3] if token.text != "{"][:2] in _TRANSPOSED
            run = tokens[start:end]
            if sign := _big_sign(run, tokens[end : end + 1]):
                result.append(sign)
            else:
                is_gram = is_gram and run[0].text.isupper() and run[1].text.isupper()
                result += run if is_gram else _split_run(run, applied)
        start = end
    return with_fonts_on_letters(_join_arg(result))


def _typed_phrase(tokens: Sequence[Token], start: int) -> str:
    """The words that are typed in italics from here on, as in `by\\ definition`; empty unless there are several."""
    letters = takewhile(_is_letter, islice(tokens, start, start + 80))
    runs = "".join(" " * token.spaced + token.text for token in letters).split()
    words = (
        list(takewhile(lambda run: run in CONNECTIVES or is_word(run) and run not in FUNCTIONS, runs))
        if runs[1:]
        else []
    )
    return " ".join(words) if words[1:] and max(map(len, words)) > 3 else ""


def _is_trace(tokens: Sequence[Token]) -> bool:
    """Whether the tokens open with the letters of a trace, and then a capital, a bold letter or a raised Greek one."""
    if tokens[0].text + tokens[1].text not in ("tr", "Tr") or len(tokens) < 3:
        return False
    name = tokens[2].text.lstrip("\\")
    return name[:1].isupper() or name == "mathbf" or name in GREEK and tokens[-1].text == "^"


def with_numbered_names(tokens: list[Token]) -> list[Token]:
    """Lower the digits of w1 and w2, in a formula where some letter stands before a 1 and before another digit."""
    texts = ["", *[token.text for token in tokens], ""]
    if "1" not in texts or len(_DIGITS.intersection(texts)) < 2:
        return tokens
    places = [
        at
        for at in range(1, len(tokens))
        if tokens[at].text.isdigit() and not tokens[at].spaced and _is_letter(tokens[at - 1])
        if texts[at - 1] not in ("_", "^") and not texts[at + 2].isdigit() and texts[at + 2] not in (".", "_")
    ]
    places = [at for at in places if not _is_in_subscript(texts, at)]
    names = {(texts[at], texts[at + 1]) for at in places if texts[at] != "e"}
    if not any(digit != "1" and (letter, "1") in names for letter, digit in names):
        return tokens
    return [part for at, token in enumerate(tokens) for part in [token._replace(text="_")] * (at in places) + [token]]


def _is_in_subscript(texts: Sequence[str], at: int) -> bool:
    depth = 0
    for place in range(at, 0, -1):
        depth += (texts[place] == "}") - (texts[place] == "{")
        if depth < 0:
            return texts[place - 1] == "_"
    return False


def with_noted_laws(tokens: list[Token]) -> list[Token]:
    """Move an "iid" that stands just after a tilde, or after its law, into the tilde's note."""
    texts = [token.text for token in tokens]
    if r"\sim" not in texts:
        return tokens
    noted, dropped = list(tokens), set[int]()
    for sign in (at for at, text in enumerate(texts) if text == r"\sim"):
        closer = next((at for at in range(sign, len(texts)) if texts[at] == ")"), sign)
        for start in (sign + 1, closer + 1):
            ends = range(min(start + 10, len(texts)), start, -1)
            if end := next((end for end in ends if _IID.fullmatch("".join(texts[start:end]))), 0):
                noted[sign] = tokens[sign]._replace(note="iid")
                dropped.update(range(start, end))
    return [token for at, token in enumerate(noted) if at not in dropped]


def with_phrases_as_names(tokens: list[Token]) -> list[Token]:
    """Make one name of a few words that stand where a value or an event must. A leading "not" negates the event."""
    named: list[Token] = []
    for at, token in enumerate(tokens):
        if token.word and _PHRASE.fullmatch(token.text) and is_prose(token) and _is_operand(tokens, at):
            first, _, rest = token.text.partition(" ")
            is_negated = first.lower() in ("not", "no") and tokens[at - 1].text in ("(", "|", r"\mid", ",", r"\cap")
            named += [Token(r"\neg", token.span)] * is_negated
            token = token._replace(text=re.sub(r"\W+", "-", rest if is_negated else token.text).strip("-"))
        named.append(token)
    return named


def _is_operand(tokens: Sequence[Token], at: int) -> bool:
    """Whether a token is a whole half of a fraction, an argument of a probability, or next to an arithmetic sign."""
    before, after = (tokens[place].text if 0 <= place < len(tokens) else "=" for place in (at - 1, at + 1))
    earlier = [token.text for token in tokens[max(0, at - 12) : at]]
    if before == "{" and after == "}":
        return earlier[-2:-1] in ([r"\frac"], ["}"]) and r"\frac" in earlier
    if before in ("(", "|", r"\mid", ",", r"\cap") and after in (")", "|", r"\mid", ",", r"\cap"):
        head = earlier[: max((n for n, text in enumerate(earlier) if text == "("), default=0)]
        return [text for text in head if text != "}"][-1:] in (["P"], ["p"], ["Pr"])
    is_enclosed = before in (*_ARITHMETIC, "(", "{", "=") and after in (*_ARITHMETIC, ")", "}", "=", "\\")
    return is_enclosed and (before in _ARITHMETIC or after in _ARITHMETIC)


def _big_sign(run: Sequence[Token], after: Sequence[Token]) -> Token | None:
    """The sign for a `sum` or `prod` with limits, whose backslash was forgotten."""
    text = "".join(token.text for token in run)
    is_sign = text in ("sum", "prod") and [token.text for token in after] == ["_"]
    return Token("\\" + text, covering(run), spaced=run[0].spaced) if is_sign else None


def join_thousands(tokens: list[Token]) -> list[Token]:
    """Drop the commas in 25,000. Within brackets they are kept as a list's, unless a zero follows."""
    if all(token.text != "," for token in tokens):
        return tokens
    text = "".join(" " * token.spaced + (token.text if len(token.text) == 1 else "x") for token in tokens)
    if not _THOUSANDS.search(text):
        return tokens
    places = [at for at, token in enumerate(tokens) for _ in range(1 + token.spaced)]
    dropped = set()
    for found in _THOUSANDS.finditer(text):
        before = [token.text for token in tokens[: places[found.start()]]]
        is_listed = sum(map(before.count, ("(", "[", r"\{"))) > sum(map(before.count, (")", "]", r"\}")))
        if not is_listed or ",0" in found[0]:
            dropped |= {places[at] for at in range(*found.span()) if text[at] == ","}
    return [token for at, token in enumerate(tokens) if at not in dropped]


def _is_letter(token: Token) -> bool:
    return not token.word and len(token.text) == 1 and token.text.isalpha()


def _split_run(run: Sequence[Token], applied: bool) -> list[Token]:
    text = "".join(token.text for token in run)
    known = not text.isupper() and (function_named(text) or (len(text) > 2 and family_named(text)) or text == "arg")
    if (
        text in ACRONYMS
        or text in _SHORT_NAMES
        or text in ("if", "iff", "for", "and", "using", "since", "QED")
        or (_NAME.fullmatch(text) and not _INSIDE.match(text, 1) and text[:-1] != "log")
        or _IDEOGRAPH.match(text)
        or (known and (applied or len(text) > 2))
    ):
        return [_word(run, text)]
    inside = {n: found.span() for found in _INSIDE.finditer(text) for n in range(*found.span())}
    pieces: list[Token] = []
    for span, group in groupby(range(len(run)), inside.get):
        pieces += [_word(run[span[0] : span[1]], text[span[0] : span[1]])] if span else [run[n] for n in group]
    return pieces


def _word(run: Sequence[Token], text: str) -> Token:
    return Token(text, covering(run), word=True, spaced=run[0].spaced)


def _split_operator(last: Sequence[Token]) -> int:
    """How many of the last tokens spell a Var or Cov whose first letter alone is in blackboard bold."""
    spelled = ("".join(token.text for token in last[-count:]) for count in (5, 6))
    return next((count for count, text in enumerate(spelled, 5) if text in (r"\mathbb{V}ar", r"\mathbb{C}ov")), 0)


def _join_arg(tokens: list[Token]) -> list[Token]:
    result: list[Token] = []
    for token in tokens:
        if result and result[-1].text == "arg" and token.text in ("max", "min"):
            token = _word([result.pop(), token], "arg" + token.text)
        result.append(token)
        if token.text in ("ar", "ov", "r", "v") and (count := _split_operator(result[-6:])):
            result[-count:] = [_word(result[-count:], "Var" if token.text[-1] == "r" else "Cov")]
        if (
            token.text == "}"
            and len(result) > 3
            and result[-4].text.startswith(r"\math")
            and result[-2].word
            and function_named(result[-2].text)
        ):
            result[-4:] = [_word(result[-4:], result[-2].text)]  # a function's name in some font
    return result
