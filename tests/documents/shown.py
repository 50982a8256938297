"""Tokens and blocks as short text, so that a test reads as input and expected output."""

from derive.reading.blocks import Maths, Prose


def spelled(tokens):
    """Words stand in angle brackets, and a sign's note in square ones."""
    return " ".join((f"<{t.text}>" if t.word else t.text) + (f"[{t.note}]" if t.note else "") for t in tokens)


def formulas(document):
    return [block for block in document.blocks if isinstance(block, Maths)]


def maths(document):
    return [spelled(formula.tokens) for formula in formulas(document)]


def outline(blocks):
    def one(block):
        if isinstance(block, Prose):
            return block.text
        if isinstance(block, Maths):
            return ("$$%s$$" if block.display else "$%s$") % spelled(block.tokens)
        return f" /{block.kind}{block.level or ''}{block.title and ':' + block.title}/ "

    return " ".join("".join(map(one, blocks)).split())


def signs(document):
    """The file, line and column of each equals sign."""
    spans = [token.span for formula in formulas(document) for token in formula.tokens if token.text == "="]
    return [(span.source.path, *span.source.position(span.start)) for span in spans]
