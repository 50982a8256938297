"""The many spellings of mathematics, and the canonical token for each. A new notation is one entry here."""

from derive.reading.names import GREEK, GREEK_VARIANTS


def commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


def environments(names: str) -> frozenset[str]:
    return frozenset(rf"\begin{{{name}{star}}}" for name in names.split() for star in ("", "*"))


_SYNONYMS = {
    r"\le": r"\leq \leqslant \leqq ≤ ⩽ ≦",
    r"\ge": r"\geq \geqslant \geqq ≥ ⩾ ≧",
    "<": r"\lt",
    ">": r"\gt",
    "=": r"\equals \Relbar ＝",
    r"\ne": r"\neq ≠",
    r"\approx": r"\simeq \approxeq \thickapprox \cong ≈ ≃ ≅",
    r"\equiv": "≡",
    ":=": r"\coloneqq \coloneq \colonequals \triangleq \doteq ≔ ≜ ≝ ≐",
    "=:": r"\eqqcolon \eqcolon ≕",
    r"\propto": r"\varpropto ∝",
    r"\sim": r"\thicksim \backsim ∼",
    r"\in": "∈ ∊",
    r"\notin": "∉",
    r"\to": r"\rightarrow \longrightarrow → ⟶",
    r"\gets": r"\leftarrow \longleftarrow ←",
    r"\mapsto": r"\longmapsto ↦",
    r"\succ": "≻",
    r"\succeq": r"\succcurlyeq ⪰ ≽",
    r"\prec": "≺",
    r"\preceq": r"\preccurlyeq ⪯ ≼",
    r"\ll": "≪",
    r"\gg": "≫",
    r"\subset": r"\subseteq ⊂ ⊆",
    r"\implies": r"\Rightarrow \Longrightarrow \therefore ⇒ ⟹ ∴",
    r"\impliedby": r"\Leftarrow \Longleftarrow ⇐ ⟸",
    r"\iff": r"\Leftrightarrow \Longleftrightarrow \leftrightarrow \longleftrightarrow ⇔ ⟺ ↔",
    "-": "– — ‐ ‑",
    "*": r"\ast \star ∗ ⋆",
    "/": r"\div \slash ÷ ∕ ⁄",
    "'": r"\prime ′ ’",
    ":": r"\colon \vcentcolon",
    "_": r"\sb",
    "^": r"\sp",
    r"\cdot": r"\cdotp \bullet \centerdot · ⋅ ∙ •",
    r"\times": "×",
    r"\pm": "±",
    r"\mp": "∓",
    r"\odot": "⊙",
    r"\circ": "∘",
    r"\otimes": "⊗",
    r"\cup": "∪",
    r"\cap": "∩",
    r"\downarrow": r"\searrow ↓ ↘",
    r"\uparrow": r"\nearrow ↑ ↗",
    r"\setminus": r"\backslash \smallsetminus ∖",
    r"\land": r"\wedge ∧",
    r"\lor": r"\vee ∨",
    r"\neg": r"\lnot ¬",
    r"\perp": r"\bot \Perp \upmodels ⊥ ⟂ ⫫",
    r"\forall": "∀",
    r"\exists": "∃",
    r"\emptyset": r"\varnothing ∅",
    r"\infty": "∞",
    r"\partial": "∂",
    r"\nabla": r"\triangledown \bigtriangledown ∇",
    r"\sum": r"\dsum \tsum ∑",
    r"\prod": r"\dprod \tprod ∏",
    r"\int": r"\intop \dint \tint ∫",
    r"\sqrt": r"\surd √",
    r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac \flatfrac",
    r"\binom": r"\dbinom \tbinom",
    r"\dots": r"\ldots \cdots \vdots \ddots \hdots \dotsc \dotsb \dotsm \dotsi \dotso … ⋯ ⋮ ⋱",
    r"\top": r"\intercal ⊤ ⊺",
    "(": r"\lparen \lgroup （",
    ")": r"\rparen \rgroup ）",
    ",": "，",
    ";": "；",
    ".": "。",
    "[": r"\lbrack \llbracket ⟦",
    "]": r"\rbrack \rrbracket ⟧",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\langle": "⟨ 〈",
    r"\rangle": "⟩ 〉",
    r"\lfloor": "⌊",
    r"\rfloor": "⌋",
    r"\lceil": "⌈",
    r"\rceil": "⌉",
    "|": r"\vert",
    r"\|": r"\Vert \parallel ‖ ∥",
    r"\mid": "∣",
    "\\\\": r"\cr \newline \tabularnewline",
    r"\quad": r"\qquad \hfill",
    r"\hat": r"\widehat \Hat",
    r"\bar": r"\overline \widebar \Bar",
    r"\tilde": r"\widetilde \Tilde",
    r"\check": r"\widecheck",
    r"\mathbf": r"\bm \boldsymbol \pmb \vec \overrightarrow \bold \mathbold \mathbfit \symbf \symbfit",
    r"\mathbb": r"\mathds \mathbbm \Bbb \mathbbold",
    r"\mathcal": r"\mathscr \mathfrak",
    r"\epsilon": "ϵ",
    r"\phi": "ϕ",
    r"\theta": "ϑ",
    r"\mu": "µ",
    r"\Delta": "∆",
}
CANONICAL = {
    **{letter: "\\" + name for name, letter in GREEK.items()},
    **{f"\\{prefix}{name}": "\\" + name.removeprefix("var") for name in GREEK for prefix in ("var", "up")},
    **{letter: "\\" + name.removeprefix("var") for name, letter in GREEK_VARIANTS.items()},
    **{synonym: token for token, synonyms in _SYNONYMS.items() for synonym in synonyms.split()},
}
# The spellings that may be meant as another symbol than their canonical token, and the name that each has then.
VARIANTS = {
    **{spelled: "\\" + name for name, letter in GREEK_VARIANTS.items() for spelled in ("\\" + name, letter)},
    **{spelled: spelled for spelled in (*"εφϵϕ", r"\mathscr", r"\mathfrak", r"\vec")},
}
RELATIONS = frozenset(("=", "<", ">", ":=", "=:")) | commands(
    "le ge ne approx equiv propto sim in notin to gets succ succeq prec preceq ll gg subset implies impliedby iff"
)
# Two tokens that are one sign when nothing stands between them.
LIGATURES = {
    (":", "="): ":=",
    ("=", ":"): "=:",
    ("<", "="): r"\le",
    (">", "="): r"\ge",
    ("=", "="): "=",
    ("=", ">"): r"\implies",
    (r"\le", ">"): r"\iff",
    ("<", "<"): r"\ll",
    (">", ">"): r"\gg",
    (".", "."): r"\dots",
    (r"\dots", "."): r"\dots",
}
# The same, whether or not there is space between them.
PAIRS = {(r"\not", "="): r"\ne", (r"\not", r"\in"): r"\notin", (r"\perp", r"\perp"): r"\perp"}
DEFINING_NOTES = frozenset(("def", "def.", "defn", "Def", "Def.", "df", "triangle", "Delta", "vartriangle", "△"))
LABELLED_ARROWS = {
    r"\xrightarrow": r"\to",
    r"\xleftarrow": r"\gets",
    r"\xRightarrow": r"\implies",
    r"\xLeftarrow": r"\impliedby",
    r"\xLeftrightarrow": r"\iff",
    r"\xlongequal": "=",
}

ARITY = {
    **dict.fromkeys(commands("hat bar tilde dot ddot check mathbf mathbb mathcal sqrt") | {"^", "_"}, 1),
    **dict.fromkeys(commands("frac binom"), 2),
}
INFIX = {r"\over": r"\frac", r"\choose": r"\binom"}
OPERATOR_NAMES = commands(
    "log ln lg exp max min sup inf lim limsup liminf det dim ker deg gcd Pr arg mod bmod "
    "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan"
)
TEXT = commands("text textrm textit textsf texttt textup textnormal textsc textsl textbf emph mbox hbox fbox")
TEXT |= commands("framebox ovalbox Ovalbox doublebox shadowbox tcbox")
REFERENCES = commands("eqref ref cref Cref autoref")
UPRIGHT = commands("mathrm mathsf mathsfit mathtt mathup operatorname operatornamewithlimits func limfunc")
FONT_SWITCHES = {
    **dict.fromkeys(commands("rm sf tt"), r"\mathrm"),
    **dict.fromkeys(commands("bf boldmath bfseries"), r"\mathbf"),
    r"\cal": r"\mathcal",
}
BACKSPACES = commands("! negthinspace negmedspace negthickspace")
SPACES = commands(", ; : > thinspace medspace thickspace enspace enskip space") | BACKSPACES | {"\\ ", "~"}
WIDTHS = {r"\,": 1, **dict.fromkeys(commands("; : thickspace enspace enskip space") | {"\\ ", "~"}, 2)}
STYLES = commands(
    "displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits it mit nonumber notag allowbreak nobreak "
    "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge strut mathstrut hline qedhere qed "
    "allowdisplaybreaks pause delimsize boldmath unboldmath normalfont upshape itshape / - blacksquare checkmark "
    "IEEEnonumber IEEEyesnumber IEEEnosubnumber IEEEyessubnumber IEEEeqnarraynumspace m@th"
)
SIZES = frozenset(
    rf"\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
) | commands("left right middle mleft mright")
# The number of arguments that vanish with each command.
DROPPED = {
    **dict.fromkeys(
        commands("tag textcircled phantom hphantom vphantom color vspace noalign cline footnote require"), 1
    ),
    **dict.fromkeys(commands("cellcolor rowcolor tikzmark cite arabic alph Alph roman Roman"), 1),
    **dict.fromkeys(commands("displaybreak pagebreak nopagebreak linebreak nolinebreak"), 0),
    **dict.fromkeys(commands("MoveEqLeft numberthis footnotemark"), 0),
    **dict.fromkeys(commands("stepcounter refstepcounter marginnote marginpar todo"), 1),
    **dict.fromkeys(commands("vdotswithin shortvdotswithin"), 1),
    **dict.fromkeys(commands("rule addtocounter"), 2),
}
# What frames or highlights its content, and the number of arguments before that.
BOXES = {
    **dict.fromkeys(commands("boxed Aboxed bbox fbox framebox ovalbox Ovalbox doublebox shadowbox hl"), 0),
    **dict.fromkeys(commands("tcbox tcboxmath tcbhighmath"), 0),
    **dict.fromkeys(commands("colorbox enclose"), 1),
    r"\fcolorbox": 2,
}
# What crosses its content out, and the number of arguments before that. In a formula, `\st` is "such that".
STRIKES = {**dict.fromkeys(commands("sout xout cancel bcancel xcancel deleted"), 0), r"\cancelto": 1}
FRAMES = environments("tcolorbox mdframed framed shaded boxedminipage answerbox")
# The number of arguments that vanish before the content, which stays.
WRAPPERS = {
    **{name: count for name, count in BOXES.items() if name not in TEXT},
    **dict.fromkeys(commands("cancel bcancel xcancel ensuremath smash mathit mathnormal"), 0),
    **dict.fromkeys(commands("mathop mathrel mathbin mathord mathopen mathclose mathpunct mathinner"), 0),
    **dict.fromkeys(commands("mathclap mathllap mathrlap lefteqn shoveleft shoveright"), 0),
    **dict.fromkeys(commands("alert only onslide uncover visible"), 0),
    **dict.fromkeys(commands("textcolor mathcolor scalebox raisebox class style"), 1),
    **dict.fromkeys(commands("rlap llap clap action eqalign displaylines"), 0),
    **dict.fromkeys(commands("red blue green orange purple gray pink teal"), 0),
    **dict.fromkeys(commands("tikzmarknode eqnmark eqnmarkbox cssId htmlClass htmlId htmlStyle"), 1),
    **dict.fromkeys(commands("resizebox multicolumn IEEEeqnarraymulticol"), 2),
}

DISPLAYS = environments(
    "equation align alignat flalign xalignat gather multline eqnarray displaymath dmath IEEEeqnarray empheq"
)
LAYOUTS = DISPLAYS | environments("aligned alignedat split gathered multlined subequations math subarray")
CASES = environments("cases dcases rcases numcases")
MATRICES = environments("matrix pmatrix bmatrix Bmatrix smallmatrix psmallmatrix bsmallmatrix array vmatrix Vmatrix")
MATRICES |= environments("NiceMatrix pNiceMatrix bNiceMatrix")
WITH_COLUMNS = environments("array subarray alignat alignedat xalignat IEEEeqnarray empheq")

HEADINGS = {
    "\\" + name: level
    for level, name in enumerate(("chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph"), 1)
}
# A document may restyle these, but their meaning stays.
FIXED = (
    commands("begin end item label eqref ref left right frac sqrt text \\ input include par maketitle")
    | {*HEADINGS, r"\begin{document}", r"\end{document}"}
    | LAYOUTS
    | MATRICES
    | CASES
)
FIXED |= {name.replace(r"\begin{", r"\end{") for name in FIXED}

_BARE_DISPLAYS = "align equation eqnarray gather multline".split()  # as a new environment opens them: `\align`
# What a fragment may use without defining it.
DEFAULT_MACROS = {
    **{
        "\\" + name: rf"\operatorname{{{name}}}"
        for name in (
            "Var var Cov cov Corr corr Bias bias MSE tr Tr trace diag rank sign sgn argmin argmax softmax sigmoid "
            "relu ReLU logit erf Bernoulli Binomial Poisson Uniform Normal const"
        ).split()
    },
    **{"\\" + letter * count: rf"\mathbb{{{letter}}}" for letter in "RNZQEP" for count in (1, 2)},
    **dict.fromkeys(commands("reals Reals Real"), r"\mathbb{R}"),
    **dict.fromkeys(commands("T tran"), r"\top"),
    **dict.fromkeys(commands("indep independent ci"), r"\perp"),
    **dict.fromkeys(commands("defeq eqdef"), r"\coloneqq"),
    **dict.fromkeys(commands("vb vect mat"), r"\mathbf{#1}"),
    **dict.fromkeys(commands("qty quantity"), ""),
    r"\Prob": r"\mathbb{P}",
    r"\eps": r"\epsilon",
    r"\lam": r"\lambda",
    r"\grad": r"\nabla",
    r"\vdot": r"\cdot",
    r"\given": r"\mid",
    r"\iid": r"\text{iid}",
    r"\half": r"\frac{1}{2}",
    r"\norm": r"\lVert #1 \rVert",
    r"\abs": r"\lvert #1 \rvert",
    r"\floor": r"\lfloor #1 \rfloor",
    r"\ceil": r"\lceil #1 \rceil",
    **dict.fromkeys(commands("pqty paren parens"), "(#1)"),
    **dict.fromkeys(commands("brackets bracks sqbr"), "[#1]"),
    **{rf"\dd{letter}": rf"\frac{{d}}{{d{letter}}}" for letter in "xt"},
    **{rf"\{name}in": rf"\{name}_{{i=1}}^n" for name in ("sum", "prod")},
    **dict.fromkeys(commands("pmatrix matrix"), r"\begin{matrix}#1\end{matrix}"),
    r"\oneover": r"\frac{1}{#1}",
    r"\bqty": "[#1]",
    r"\Bqty": r"\{#1\}",
    r"\vqty": r"\lvert #1 \rvert",
    r"\order": r"\mathcal{O}(#1)",
    **dict.fromkeys(commands("qq qqtext condition"), r"\quad\text{#1}\quad"),
    **{rf"\q{word}": rf"\quad\text{{{word}}}\quad" for word in "and or if for since using then given".split()},
    r"\qc": r",\quad",
    **{f"\\{name}{star}": rf"\begin{{{name}}}" for name in _BARE_DISPLAYS for star in ("", "*")},
    **{f"\\end{name}{star}": rf"\end{{{name}}}" for name in _BARE_DISPLAYS for star in ("", "*")},
    r"\num": "{#1}",
    r"\splitfrac": "#1 #2",
    r"\eqno": r"\quad",
    r"\iint": r"\int\int",
    r"\iiint": r"\int\int\int",
    r"\dif": r"\mathrm{d}",
}
FAMILIAR = frozenset().union(
    DEFAULT_MACROS, CANONICAL, CANONICAL.values(), ARITY, WRAPPERS, commands("[ ] ( ) underline")
)
# Signs that have no reading here, but are known not to be names.
OTHER_SIGNS = commands(
    "oplus ominus oslash circledast boxplus diamond sqcup sqcap uplus amalg wr triangle vartriangle bigtriangleup "
    "bigcup bigcap bigoplus bigotimes bigodot bigvee bigwedge bigsqcup coprod oint idotsint supset supseteq subsetneq "
    "ni not nmid models vdash asymp lesssim gtrsim lessgtr gtrless nless ngtr nleq ngeq leadsto rightsquigarrow "
    "rightharpoonup rightleftharpoons because lvert rvert lVert rVert ulcorner urcorner "
    "overset underset stackrel pmod atop dagger ddagger sharp flat complement cancel"
)
