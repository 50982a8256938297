import pytest
from shown import formulas, maths, outline, spelled

from derive.reading.blocks import ReadError
from derive.reading.documents import read_maths, read_prose, read_text

LATEX = [
    (r"a \, b \; \! c \qquad d \nonumber \tag{3}", r"a b c \quad d"),
    (r"a \hspace{1pt} b \hspace{2cm} c \mkern-3mu d", r"a b \quad c d"),
    (r"\left( x \right) \Bigl[ y \Bigr] \left\{ z \right\}", r"( x ) [ y ] \{ z \}"),
    (r"\left| x \right| \bigl\| y \bigr\| \vert z \vert", r"\lvert x \rvert \lVert y \rVert | z |"),
    (r"||w|| + |a||b|", r"\| w \| + | a | | b |"),
    (r"\left|\left| w \right|\right|", r"\lVert w \rVert"),
    (r"\left| \left| a \right| - b \right|", r"\lvert \lvert a \rvert - b \rvert"),
    (r"p\left( x \middle| y \right)", r"p ( x \mid y )"),
    (r"\left. f(x) \right|_{0}", r"{ f ( x ) } | _ { 0 }"),
    (r"a \leq b \geqslant c \neq d \not= e \simeq f <= g", r"a \le b \ge c \ne d \ne e \approx f \le g"),
    (r"a := b \triangleq c \stackrel{\text{def}}{=} d", r"a := b := c :=[def] d"),
    (r"a \overset{\eqref{eq:a_1}}{=} b \xrightarrow{p} c", r"a =[eq:a_1] b \to[p] c"),
    (r"\Rightarrow a \Leftrightarrow b", r"\implies a \iff b"),
    (r"\dfrac12 + {a \over b} + {n \choose k}", r"\frac 1 2 + { \frac { a } { b } } + { \binom { n } { k } }"),
    (r"y^\frac13 z", r"y ^ { \frac 1 3 } z"),
    (r"1 \ldots 2 \cdots 3 ... 4", r"1 \dots 2 \dots 3 \dots 4"),
    (r"\varepsilon \varphi \widehat{x} \overline y A^\intercal", r"\epsilon \phi \hat { x } \bar y A ^ \top"),
    (
        r"\bm x \vec{y} \textbf{z} {\bf w} \mathds{1}",
        r"\mathbf x \mathbf { y } \mathbf { z } \mathbf { w } \mathbb { 1 }",
    ),
    (r"\mbox{\boldmath $\theta$}", r"\mathbf { \theta }"),
    (r"\log \mathrm{Var} {\rm T} \operatorname*{tr} \text{ subject to }", "<log> <Var> <T> <tr> <subject to>"),
    (r"\arg\max \arg\,\min \operatorname{arg\,max}", "<argmax> <argmin> <argmax>"),
    (r"\underset{x}{\arg\max} f", "<argmax> _ { x } f"),
    (r"\text{for all $x$ here} \text{\color{red} why}", "<for all> x <here> <why>"),
    (r"\mathrm{x_i} \mathrm{\mathbf{x}} \mathrm{dx}", r"x _ i \mathbf { x } <d> x"),
    (r"\boxed{a + b} \textcolor{red}{- c} {\color{blue} = d} \phantom{=}", "a + b - c = d"),
    (r"x^\cancel{ab} \cancelto{0}{y} \underbrace{a + b}_{=0}", "x ^ { a b } { y } { a + b }"),
    (r"\sum_{\substack{i < j \\ j > 0}}", r"\sum _ { i < j , j > 0 }"),
    (r"\begin{aligned}[t] a ={}& b \\[2pt] &= c \end{aligned}", r"a = & b \\ & = c"),
    (r"a \\ [b] c", r"a \\ [ b ] c"),
    (r"\begin{array}{rcl} a &=& b \end{array}", "a & = & b"),
    (r"\begin{array}{cc} a & b \\ \end{array}", r"\begin{matrix} a & b \end{matrix}"),
    (r"\begin{vmatrix} a \end{vmatrix}", r"\lvert \begin{matrix} a \end{matrix} \rvert"),
    (r"\left\{ \begin{array}{ll} 1 & x > 0 \end{array} \right.", r"\begin{cases} 1 & x > 0 \end{cases}"),
    (r"\E[X] \Var \R \norm*{x} \argmin", r"\mathbb { E } [ X ] <Var> \mathbb { R } \lVert x \rVert <argmin>"),
    (r"\dv[2]{f}{x}", r"\frac { <d> ^ { 2 } f } { <d> x ^ { 2 } }"),
    (r"\pdv{x} f", r"\frac { \partial } { \partial x } f"),
    (r"X \perp\!\!\!\perp Y \unknown", r"X \perp Y \unknown"),
    ("θ̂ ≤ ŷ − x₁₂ · 𝐰ᵀ ∈ ℝ", r"\hat \theta \le \hat y - x _ { 1 2 } \cdot \mathbf { w } ^ { T } \in \mathbb { R }"),
]
KEYBOARD = [
    ("theta*exp(-theta*x)", r"\theta * <exp> ( - \theta * x )"),
    ("theta_hat + xbar + Gamma(a)", r"\hat \theta + \bar x + \Gamma ( a )"),
    ("x^12 + x^-1 + x**0.5 + x^(a+b)", "x ^ { 1 2 } + x ^ { - 1 } + x ^ { 0 . 5 } + x ^ ( a + b )"),
    ("x_ij + x_10 + x_iy_i + w_old", "x _ { i j } + x _ { 1 0 } + x _ i y _ i + w _ <old>"),
    ("2x1 + 3x2", "2 x _ 1 + 3 x _ 2"),
    ("A⁻¹ x² X.T @ y", r"A ^ { - 1 } x ^ { 2 } X ^ \top \cdot y"),
    ("a <= b != c => d <=> e +- inf", r"a \le b \ne c \implies d \iff e \pm \infty"),
    ("k ~ Binomial(n, 5%)", r"k \sim <Binomial> ( n , 5 \% )"),
    ("Σ_i x_i + Σ^-1", r"\sum _ i x _ i + \Sigma ^ { - 1 }"),
    ("sum(x_i, i=1..n)", r"\sum ( x _ i , i = 1 \dots n )"),
    ("d/dtheta Xw abc", r"d / d \theta X w a b c"),
    ("1.2e-4", r"{ 1 . 2 \times 1 0 ^ { - 4 } }"),
    ("x in {0, 1}", r"x \in \{ 0 , 1 \}"),
    ("A in R^(3x2)", r"A \in R ^ ( 3 \times 2 )"),
    (r"$\frac n2 sqrt(x) \text{ if in doubt}$", r"\frac n 2 \sqrt ( x ) <if in doubt>"),
]
DECLARATIONS = [
    ("X in R^(n x d), y in R^n", r"$X \in R ^ ( n \times d )$, $y \in R ^ n$"),
    ("A is symmetric, x integer >= 0, 0 < p < 1", r"$A$ is symmetric, $x$ integer $\ge 0$, $0 < p < 1$"),
    ("a, b > 0, i = 1, ..., n", r"$a , b > 0$, $i = 1 , \dots , n$"),
    (r"$\sigma > 0$ and B is a 3x3 matrix", r"$\sigma > 0$ and $B$ is a $3 \times 3$ matrix"),
    ("A symmetric", "$A$ symmetric"),
]


@pytest.mark.parametrize(("source", "expected"), LATEX)
def test_latex_has_one_spelling(source, expected):
    assert maths(read_text(rf"\[ {source} \]", "tex")) == [expected]


@pytest.mark.parametrize(("source", "expected"), KEYBOARD)
def test_keyboard_maths_gives_the_same_tokens(source, expected):
    assert spelled(read_maths(source)) == expected


@pytest.mark.parametrize(("source", "expected"), DECLARATIONS)
def test_declarations(source, expected):
    assert outline(read_prose(source)) == expected


def test_tokens_know_where_they_were_written():
    (formula,) = formulas(read_text(r"\def\f#1{2#1} $ab \overset{!}{=}\,\f{y} \label{one} c$", "tex"))
    assert [token.span.text for token in formula.tokens] == ["a", "b", "=", r"\f{y}", "y", "c"]
    assert [token.spaced for token in formula.tokens] == [False, False, True, True, False, True]
    assert formula.labels == (("one", 5),)


def test_a_lone_formula_with_a_problem_raises():
    with pytest.raises(ReadError, match="never closed"):
        read_maths(r"\frac{1}{2")
