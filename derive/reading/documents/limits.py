"""Limits on input, each far above anything real. Past one, only the formula or file concerned is lost."""

FILE_BYTES = 4_000_000  # of one file, of a notebook's Markdown, and of all that a document inputs
NOTEBOOK_BYTES = 100_000_000  # notebooks hold pictures too
BLOCKS = 200_000  # formulas, and the stretches of text between them
INPUT_DEPTH = 20
NESTING = 100  # braces, environments and arguments inside one formula
FORMULA_TOKENS = 50_000
USE_TOKENS = 100_000  # made by one use of a macro
FORMULA_EXPANSION = 300_000  # tokens made by the macros of one formula
DOCUMENT_TOKENS = 3_000_000  # made by all the macros of a document
