"""One answer against one solution. Each table gives a teaching assistant's verdict, or `undecided` where it is due."""

import json

import pytest

import derive

MLE = r"""Let $x_1, \dots, x_n > 0$ be drawn from $\theta e^{-\theta x}$, with $\theta > 0$. Find the MLE.

Solution. We set $n/\theta - \sum_i x_i = 0$, so \[ \hat\theta = \frac{n}{\sum_{i=1}^n x_i}. \]"""
GRADIENT = r"""Let $A \in \mathbb{R}^{d \times d}$, $b, w \in \mathbb{R}^d$ and $f(w) = w^T A w + b^T w$.
Find the gradient. \[ \nabla f(w) = \boxed{(A + A^T) w + b} \]"""
NUMBER = r"What is the probability? \[ P(D \mid T) = \frac{18}{67} \approx 0.27 \]"
DECIMAL = r"What is the error rate? It is $\boxed{0.5}$."
BOUND = r"Let $\epsilon > 0$ and $0 < \delta < 1$. How many samples? \[ n \ge \frac{\log(2/\delta)}{2\epsilon^2} \]"
LAW = r"Let $a, b > 0$; $k$ of $n$ tosses are heads. Find the posterior. \[ p \mid k \sim \mathrm{Beta}(a+k, b+n-k) \]"
GAMMA = r"Let $a, b, s > 0$. Find the posterior. \[ \lambda \sim \mathrm{Gamma}(a + s, b + n) \]"
BIAS = r"""Let $X_1, \dots, X_n$ be i.i.d. with mean $\mu$ and variance $\sigma^2$, and $T = \frac1n \sum_i X_i$.
Find the bias. \[ E[T] - \mu = 0 \]"""
VARIANCE = BIAS.partition("Find")[0] + r"Find the variance. \[ \operatorname{Var}(T) = \sigma^2 / n \]"
PAIR = r"Let $s, t > 0$. Find the line. \[ \boxed{a = s/t, \quad b = s - t} \]"
ROOTS = r"Solve $x^2 = 3x - 2$. We get $x = 1$ or $x = 2$."
EQUATION = r"""Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$, $w \in \mathbb{R}^d$. Give the equations.
\[ \boxed{X^T X w = X^T y} \]"""
LIKELIHOOD = r"Let $0 < p < 1$. Give the log-likelihood. \[ \ell(p) = k \log p + m \log(1-p) + \text{const} \]"
PROOF = r"Let $a, b$ be real. Show that the mean square is large. \[ a^2 + b^2 - 2ab = (a-b)^2 \]"
MATRIX = r"Invert it. \[ A^{-1} = \begin{pmatrix} 1 & -2 \\ 0 & 1/3 \end{pmatrix} \]"
COUNT = r"Let $x_1, \dots, x_n \in \{0, 1\}$, and let $k$ count the ones. Find the MLE. \[ \hat p = k/n \]"
STEP = r"Let $L > 0$. For which $\eta > 0$ does descent converge? \[ \eta < 2/L \]"
WEIGHTS = r"How many parameters has the network? $\boxed{1250}$"
RIDGE = r"Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$ and $\lambda > 0$. Find it. $H = X^T X + \lambda I$"
RAMP = r"Let $x$ be real. Find it. $g = \begin{cases} 2x & x > 0 \\ 0 & \text{otherwise} \end{cases}$"
ENTROPY = r"What is the entropy? $H = \boxed{1.5}$"

FINDING = [
    (MLE + r" We have $\ell''(\theta) = -n/\theta^2$, so $\ell$ is concave.", r"$\hat\theta = 1/\bar x$", "matches"),
    (MLE + r" The second derivative is $-n/\theta^2$.", r"$\hat\theta = \bar x$", "differs"),
    (MLE, r"$\hat\theta = 1/\bar x$ would be wrong.", "undecided"),
    (MLE, r"Is it $1/\bar x$?", "undecided"),
    (MLE, r"One over the mean. I skip the algebra.", "undecided"),
    (MLE, r"\begin{verbatim} theta = n / sum(x) \end{verbatim}", "undecided"),
    (MLE, r"\[ \hat\theta = \frac{n}{\sum_i x_i \]", "undecided"),
    (MLE, r"$\hat\theta = 1/\bar x$. The second derivative is $-n/\theta^2$, so it is a maximum.", "matches"),
    (MLE, r"\[ \hat\theta = \bar x \] which is a maximum, as the second derivative is negative.", "differs"),
    (MLE, r"The MLE is twice $1/\bar x$.", "undecided"),
    (MLE, r"The MLE is $1/\bar x$ squared.", "undecided"),
    (MLE, r"The MLE is $n$ over $\sum_i x_i$.", "undecided"),
    (MLE, r"I get $\hat\theta = \bar x$, although the answer should be $1/\bar x$.", "undecided"),
    (MLE, r"We are asked to find the best estimate of $\theta$.", "missing"),
    (MLE, r"Solve for it: one over the average.", "undecided"),
    (STEP, r"It converges for $\eta < 2/L$ and diverges for $\eta > 2/L$.", "matches"),
    (STEP, r"It diverges for $\eta < 2/L$ and converges for $\eta > 2/L$.", "undecided"),
    (WEIGHTS, r"The network has 1200 parameters.", "differs"),
    (WEIGHTS, r"The network has 1200 such parameters.", "undecided"),
    (r"Is the estimator unbiased? Its bias is $0$.", r"The estimator is unbiased.", "undecided"),
    (NUMBER, r"There is a 27\% chance.", "matches"),
    (NUMBER, r"The odds are $18/49$.", "undecided"),
    (r"Let $a, b > 0$. Find it. $D = \ln(a/b)$", r"$D = \ln(b/a)$. It vanishes for $a = b$.", "differs"),
    (MLE, r"The estimate is $n / \sum_j x_j$.", "matches"),
    (MLE, r"$\hat\theta = 1/\bar x$. This is a maximum, as $\ell'' = -n/\theta^2 < 0$.", "matches"),
    (MLE, r"\[ \theta^* = \frac{n}{S} \] Here $S = \sum_i x_i$.", "matches"),
    (MLE, r"\[ \theta^* = n/S, \quad \text{where } S = \sum_i x_i \]", "matches"),
    (MLE, r"So $\hat\theta = n/\sum_i x_i$. For $n = 1$ this gives $\hat\theta = 1/x_1$.", "matches"),
    (MLE, r"So $\hat\theta = \bar x$. For example, the data 1, 1 give $\hat\theta = 1$.", "differs"),
    (MLE, r"We get $\hat\theta = \frac{n}{\sum_i x_i} = \bar x$.", "differs"),
    (MLE, r"It is not $\bar x$, but rather \[ 1/\bar x. \]", "matches"),
    (MLE, r"$\hat\theta = 1/\bar x$. Wait, that is upside down. So $\hat\theta = \bar x$.", "undecided"),
    (MLE, r"$\boxed{\hat\theta = \bar x}$ or $\boxed{\hat\theta = 1/\bar x}$", "undecided"),
    (MLE, r"$\boxed{\hat\theta = \bar x}$. Or perhaps it is $\boxed{\hat\theta = 1/\bar x}$.", "undecided"),
    (MLE, r"$\boxed{\ell' = n/\theta - \sum_i x_i}$ and hence $\boxed{\hat\theta = 1/\bar x}$", "matches"),
    (MLE, r"\[ \ell'(\theta) = n/\theta - \sum_i x_i \] So the MLE is one over the sample mean.", "undecided"),
    (MLE, r"It is the reciprocal of the sample mean.", "undecided"),
    (MLE, r"\[ \theta \sum_i x_i = n \]", "undecided"),
    (MLE, r"\[ \hat\theta = \arg\max_\theta \left( n \log\theta - \theta \sum_i x_i \right) \]", "undecided"),
    (MLE, r"The answer is $\hat\theta$.", "undecided"),
    (MLE, r"Find the MLE.", "missing"),
    (MLE, MLE.partition("Solution")[0], "missing"),
    (MLE, MLE.partition("Solution")[0] + "Solution. I don't know.", "missing"),
    (MLE, r"\includegraphics{page1.jpg}", "undecided"),
    (MLE, r"I could not typeset this: see the scan.", "undecided"),
    (MLE, r"Solve for $\theta$ to get $\hat\theta = n/\sum_i x_i$.", "matches"),
    (MLE, r"What is the estimate? It is $\bar x$.", "differs"),
    (MLE, r"\begin{tcolorbox} $\hat\theta = 1/\bar x$ \end{tcolorbox} Its mean is $n\theta/(n-1)$.", "matches"),
    (MLE, r"\begin{align} \hat\theta &= n/S && \text{with } S = \sum_i x_i \\ &= 1/\bar x \end{align}", "matches"),
    (GRADIENT, r"Let $f(w) = w^T A w + b^T w$. Find the gradient. \[ \nabla f(w) = {?} \]", "missing"),
    (GRADIENT, r"\[ \nabla f = Aw + A^T w + b = 0 \]", "matches"),
    (GRADIENT, r"\[ \nabla f = Aw + A^T w + b. \] If $A$ is symmetric, then $\nabla f = 2Aw + b$.", "matches"),
    (GRADIENT, r"\[ \nabla f = \nabla (w^T A w) + b \]", "undecided"),
    (GRADIENT, r"Differentiate each term: $\nabla f = 2Aw + b$.", "differs"),
    (BIAS, r"The bias is zero.", "matches"),
    (BIAS, r"$E[T] = \mu$, so the bias is $0$.", "matches"),
    (BIAS, r"$E[T] = \mu$, so it is unbiased.", "undecided"),
    (BIAS, r"$\text{bias} = \mu/n$", "differs"),
    (VARIANCE, r"$\operatorname{Var}(T) = \sigma^2/n \to 0$", "matches"),
    (VARIANCE, r"$\operatorname{Var}(T) = \sigma^2/n$, so the standard error is $\sigma/\sqrt{n}$.", "matches"),
    (VARIANCE, r"$\operatorname{Var}(T) = E[T^2] - \mu^2$", "undecided"),
    (MLE, r"$\hat\theta = 1/\sum_i x_i$ per observation, so multiply by $n$.", "undecided"),
    (r"Where does it land? At $\boxed{(0.2, 1.7)}$.", r"$u = 0.2$ and $v = 1.7$", "undecided"),
    (r"Where does it land? At $\boxed{(0.2, 1.7)}$.", r"We end up at $(0.2, 1.7)$.", "matches"),
    (PROOF, r"\[ a^2 + b^2 \ge 2ab \]", "undecided"),
]
COMPARING = [
    (NUMBER, r"$P = 0{,}269$", "matches"),
    (NUMBER, r"$P = 0,31$", "differs"),
    (NUMBER, r"$P = 0.018/0.067$", "matches"),
    (NUMBER, r"$P = 0.018/0.068$", "undecided"),
    (ENTROPY, r"$H = 1{,}500$", "undecided"),
    (ENTROPY, r"$H = 1,5$", "undecided"),
    (ENTROPY, r"$H = 1.04$ nats", "undecided"),
    (MLE, r"$\hat\theta = n / \sum_{i=0}^{n-1} x_i$", "undecided"),
    (r"Find them. $\boxed{\lambda_1 = 3, \lambda_2 = 1}$", r"$\lambda_1 = 1$, $\lambda_2 = 3$", "undecided"),
    (r"Find it. $\begin{pmatrix} 1 \\ 2 \end{pmatrix}$", r"$\begin{pmatrix} 1 & 2 \end{pmatrix}$", "undecided"),
    (
        r"Let $w, x \in \mathbb{R}^d$ and $\sigma(z) = 1/(1 + e^{-z})$. Find it. $g = \sigma(w^T x) x$",
        r"Let $z = w^T x$. Then $g = \sigma(z) x$.",
        "matches",
    ),
    (MLE, r"$\hat\theta = N / \sum_{i=1}^N x_i$", "matches"),
    (MLE, r"$2 \theta = n / \sum_i x_i$", "undecided"),
    (r"Find it. $\hat\sigma^2 = s^2/n$", r"$\hat\sigma = s/\sqrt{n}$", "undecided"),
    (MLE, r"$\hat\theta = n / Q$", "undecided"),
    (MLE, r"Let $S = \frac1n \sum_i x_i$. Then $\hat\theta = n/S$.", "differs"),
    (GRADIENT, r"$\nabla f = (\mathbf{A} + \mathbf{A}^T) \mathbf{w} + \mathbf{b}$", "matches"),
    (GRADIENT, r"$\nabla f = w^T (A + A^T) + b^T$", "undecided"),
    (GRADIENT, r"$\nabla f = A + A^T$", "differs"),
    (GRADIENT, r"$\nabla f = (A + A^T) w$", "differs"),
    (GRADIENT, r"Assume that $A$ is symmetric. Then $\nabla f = 2Aw + b$.", "differs"),
    (GRADIENT.replace("Find", "Let $A$ be symmetric. Find"), r"$\nabla f = 2Aw + b$", "matches"),
    (GRADIENT, r"$\boxed{\partial f / \partial w_j = \sum_k (A_{jk} + A_{kj}) w_k + b_j}$", "undecided"),
    (r"Let $s, t > 0$. Find it. $m = t^2 s$", r"With $t_n^2 = t^2 s / 2$, we get $m = 2 t_n^2$.", "matches"),
    (r"Let $s, t > 0$. Find it. $m = t^2 s$", r"$m = 2 t_n^2 s$", "undecided"),
    (r"Let $s, t > 0$. Find the variance. It is $1/(s + t)$.", r"\[ 1/v = s + t \]", "undecided"),
    (r"Let $s, t > 0$. Find the variance. It is $1/(s + t)$.", r"\[ 1/v = 1/(s + t) \]", "undecided"),
    (
        r"Let $g(z) = e^z$, and let $a$ be real. Find it. $v = g(2a)$",
        r"As $g' = g \cdot 1$, $v = g(a + a)$.",
        "matches",
    ),
    (NUMBER, r"$0.2687$", "matches"),
    (NUMBER, r"It is about 27\%.", "matches"),
    (NUMBER, r"$P \approx 2.7 \times 10^{-1}$", "matches"),
    (NUMBER, r"$0.268$", "undecided"),
    (NUMBER, r"$0.272$", "differs"),
    (NUMBER, r"$27/100$", "differs"),
    (NUMBER, r"$3/10 = 0.3$", "undecided"),
    (NUMBER, r"$P = 26.9$", "undecided"),
    (NUMBER, r"$P = s p / (s p + f (1 - p))$", "undecided"),
    (DECIMAL, r"$1/2$", "matches"),
    (DECIMAL, r"$13/25$", "undecided"),
    (DECIMAL, r"$0.7$", "differs"),
    (r"How much? $\boxed{\log 2}$", r"$0.301$", "undecided"),
    (r"How many? $\boxed{1250}$", r"There are 1,250 parameters.", "matches"),
    (r"How many? $\boxed{1250}$", r"$50 \cdot 25 + 25 = 1275$", "differs"),
    (BOUND, r"$n > \frac{1}{2\epsilon^2} \ln\frac{2}{\delta}$", "matches"),
    (BOUND, r"$n = \frac{1}{2\epsilon^2} \ln\frac{2}{\delta}$ samples suffice.", "matches"),
    (BOUND, r"$n \le \frac{1}{2\epsilon^2} \ln\frac{2}{\delta}$", "differs"),
    (BOUND, r"$n = \lceil \frac{1}{2\epsilon^2} \ln\frac{2}{\delta} \rceil$", "matches"),
    (BOUND, r"$2 e^{-2n\epsilon^2} \le \delta$", "undecided"),
    (BOUND, r"$n \ge \frac{1}{\epsilon^2} \ln\frac{2}{\delta}$", "differs"),
    (LAW, r"The posterior is $\text{Beta}(k + a, n - k + b)$.", "matches"),
    (LAW, r"The posterior is $\text{Beta}(k + a, n + b)$.", "differs"),
    (LAW, r"$p(p \mid k) \propto p^{a+k-1} (1-p)^{b+n-k-1}$", "undecided"),
    (GAMMA, r"$\lambda \sim \mathrm{Gamma}(a + s, 1/(b + n))$", "undecided"),
    (PAIR, r"So $b = s - t$ and $a = s/t$.", "matches"),
    (PAIR, r"So $b = s/t$ and $a = s - t$.", "undecided"),
    (PAIR, r"So $a = s/t$ and $b = s + t$.", "differs"),
    (PAIR, r"So $a = s/t$.", "undecided"),
    (ROOTS, r"$x = 2$ or $x = 1$", "matches"),
    (ROOTS, r"$x = 2$", "undecided"),
    (ROOTS, r"$x = 0$ or $x = 1$ or $x = 2$", "undecided"),
    (r"Solve it. $x = \pm 2$", r"$x = 2$", "undecided"),
    (r"Solve it. $x = \pm 2$", r"$x = \pm\sqrt{4}$", "matches"),
    (EQUATION, r"\[ X^T (y - Xw) = 0 \]", "matches"),
    (EQUATION, r"\[ X w = X^T y \]", "undecided"),
    (LIKELIHOOD, r"$\ell(p) = \log\left(2 p^k (1-p)^m\right)$", "matches"),
    (LIKELIHOOD, r"$\ell(p) = k \log p$", "undecided"),
    (r"Let $x \in \mathbb{R}^n$, $A \in \mathbb{R}^{n \times n}$. Find it. $v = x A$", r"$v = x A$", "not differs"),
    (MATRIX, r"$\frac13 \begin{bmatrix} 3 & -6 \\ 0 & 1 \end{bmatrix}$", "matches"),
    (MATRIX, r"$\begin{bmatrix} 1 & -2 \\ 0 & 0.33 \end{bmatrix}$", "matches"),
    (MATRIX, r"$\begin{bmatrix} 1 & 2 \\ 0 & 1/3 \end{bmatrix}$", "differs"),
    (COUNT, r"$\hat p = \frac1n \sum_i x_i$", "not differs"),
    (COUNT, r"With $k = \sum_i x_i$, we get $\hat p = k/n$.", "matches"),
    (COUNT, r"With $k = \sum_i x_i$, we get $\hat p = k/(n+1)$.", "undecided"),
]
QUALIFIED = [
    (NUMBER, r"It is about 1/4.", "undecided"),
    (NUMBER, r"$P \approx 0.25$", "undecided"),
    (NUMBER, r"It is $1/4$, roughly.", "undecided"),
    (NUMBER, r"It is about $0.9$.", "differs"),
    (NUMBER, r"$P \approx 0.296$", "differs"),
    (NUMBER, r"$P = 18/72 \approx 0.25$", "differs"),
    (NUMBER, r"$P = 1/4$", "differs"),
    (r"How likely is it? $P \approx 1/4$", r"$P = 18/67$", "undecided"),
    (WEIGHTS, r"There are about 1200 parameters.", "undecided"),
    (MLE, r"$\hat\theta \approx (n - 1) / \sum_i x_i$", "undecided"),
    (MLE, r"Let $\bar x$ denote the sum of the data. Then $\hat\theta = n/\bar x$.", "undecided"),
    (MLE, r"Call the total $\bar x$. Then $\hat\theta = n/\bar x$.", "undecided"),
    (MLE, r"$\hat\theta = 1/\bar x$, where $\bar x$ is the mean of the logs.", "undecided"),
    (MLE, r"$\hat\theta = 1/\bar x$, where $\bar x$ is the sample mean.", "matches"),
    (MLE, r"$\hat\theta = \bar x$, where $\bar x$ is the average of the data.", "differs"),
    (COUNT, r"$\hat p = 1 - k/n$, where $k$ is the number of zeros.", "undecided"),
    (COUNT, r"$\hat p = k/n$, where $k$ is the number of successes.", "matches"),
    (r"Let $\bar x$ be the total of $x_1, \dots, x_n$. Find it. $m = \bar x$", r"$m = \sum_i x_i$", "not differs"),
    (MLE, r"The MLE of the mean is $\bar x$.", "undecided"),
    (MLE.replace("the MLE", "the MLE of the rate"), r"The MLE of the rate is $\bar x$.", "differs"),
    (RIDGE, r"$H = X^T X + \lambda$", "undecided"),
    (RIDGE, r"$H = X^T X - \lambda I$", "differs"),
    (RIDGE, r"$H = X X + \lambda I$", "differs"),
    (RIDGE.replace("X^T X + ", ""), r"$H = \lambda$", "undecided"),
    (RIDGE.replace(r"X^T X + \lambda I", "(X^T X)^{-1} X^T y"), r"$H = \frac{X^T y}{X^T X}$", "not differs"),
    (r"Find it. $H = X^T X + \lambda I$", r"$H = X^T X + \lambda$", "not differs"),
    (MLE, r"$\hat\theta < 1/\bar x$", "undecided"),
    (MLE, r"$\hat\theta \ge 1/\bar x$", "undecided"),
    (NUMBER, r"It is at most $0.27$.", "undecided"),
    (MLE, r"$\hat\theta = \begin{cases} 1/\bar x & n < 100 \\ 0 & \text{otherwise} \end{cases}$", "undecided"),
    (MLE, r"$\hat\theta = \begin{cases} 1/\bar x & n > 1 \\ 0 & n = 1 \end{cases}$", "undecided"),
    (MLE, r"$\hat\theta = 1/\bar x$ if $n > 5$, and $0$ otherwise.", "undecided"),
    (MLE, r"$\hat\theta = 1/\bar x$ if $n$ is even and $\bar x$ if it is odd.", "undecided"),
    (MLE, r"For $n > 5$, $\hat\theta = 1/\bar x$. Otherwise it is zero.", "undecided"),
    (RAMP, r"$g = \begin{cases} 0 & x \le 0 \\ x + x & x > 0 \end{cases}$", "matches"),
    (RAMP, r"$g = \begin{cases} 2x & x > 0 \\ 1 & x \le 0 \end{cases}$", "differs"),
    (RAMP, r"$g = 2x$ for $x > 0$, and $g = 0$ for $x \le 0$.", "undecided"),
    (RAMP.replace("x > 0", "x < 100"), r"$g = 2x$", "differs"),
    (r"Let $x$ be real. Find it. $g = 2x$ if $x > 0$, and $0$ otherwise.", RAMP.partition("it.")[2], "undecided"),
    (STEP, r"It converges if $\eta < 2/L$, and otherwise it does not.", "matches"),
    (MLE, r"\sout{$\hat\theta = 1/\bar x$}", "undecided"),
    (MLE, r"\newcommand{\no}[1]{\st{#1}} \no{So $\hat\theta = \bar x$.}", "undecided"),
    (MLE, r"$\hat\theta = \cancel{\bar x}\ 1/\bar x$", "undecided"),
    (MLE, r"$\hat\theta = \enclose{horizontalstrike}{1/\bar x}$", "undecided"),
    (MLE, r"\sout{Let $S = \sum_i x_i$.} Then $\hat\theta = n/S$.", "undecided"),
    (MLE, r"\sout{$\hat\theta = \bar x$.} So $\hat\theta = 1/\bar x$.", "matches"),
    (MLE, r"$\hat\theta = \frac{\cancel{2} n}{\cancel{2} \sum_i x_i} = 1/\bar x$", "matches"),
    (NUMBER, r"It is \sout{0.27}.", "undecided"),
    (r"Let $a > 0$. Find it. $u = a$ \sout{$u = 2a$}", r"$u = a$", "undecided"),
]


@pytest.mark.parametrize(
    ("solution", "submission", "verdict"), FINDING + COMPARING + QUALIFIED, ids=lambda text: text[:40]
)
def test_one_answer(solution, submission, verdict, monkeypatch):
    monkeypatch.setenv("DERIVE_RAISE", "1")
    heading = "\\section*{Problem 1}\n"
    (answer,) = derive.check(heading + submission, answers=heading + solution).answers
    assert answer.verdict != "differs" if verdict == "not differs" else answer.verdict == verdict, answer


SHEET = r"""\section*{Problem 1: Squares} Let $a, b$ be real. \[ u = a^2 \]
\section*{Problem 2: Sums and products} Let $a, b$ be real.
\begin{enumerate} \item[(a)] Add them. \[ v = a + b \] \item[(b)] Multiply them. \[ w = a b \] \end{enumerate}
\section*{Problem 3: Cubes} Let $a$ be real. \[ z = a^3 \]"""
U, V, W, Z = "$u = a^2$", "$v = a + b$", "$w = a b$", "$z = a^3$"
MARKINGS = [
    (f"# Q1\n~~{U}~~\n# Q2(a)\n<del>$v = a$</del>\n# Q2(b)\n~~$w = a$.~~ So {W}.", "??+-"),
    (f"# Problem I\n{U}\n# Problem III\n$z = a$", "+--x"),
    (f"Answer 1: {U}\n\nAnswer 2a: {V}\n\nAnswer 2b: $w = 2ab$", "++x-"),
    (f"| Q | answer |\n|-|-|\n| 1 | {U} |\n| 2b | {W} |\n| 3 | $z = a$ |", "+-+x"),
    ("| k | power |\n|-|-|\n| 1 | $u = a$ |\n| 2 | $u = a^2$ |", "????"),
    (f"# Problem 2\nFor part (a), {V}.\n\nFor part (b), $w = 2ab$.", "-+x-"),
    (f"# Problem 3\nAnswer 1: {Z}\n\nAnswer 2: {Z}", "???+"),
    (rf"\begin{{sol}} Answer 1: {U} \end{{sol}} \begin{{sol}} Answer 3: {Z} \end{{sol}}", "+--+"),
    (f"# Q3\n{Z}\n# Q1\n{U}\n# Q2(b)\n{W}\n# Q2(a)\n{V}", "++++"),
    (f"# 1\n{U}\n# 2.1\n{V}\n# 2.2\n{W}\n# 3\n$z = a$", "+++x"),
    (f"## Cubes\n{Z}\n## Squares\n{U}", "+--+"),
    (f"1. {U}\n1. (a) {V}\n\n   (b) {W}\n1. {Z}", "++++"),
    (f"## Solution 1\n{U}\n## Solution 3\n{Z}", "+--+"),
    (f"**Ex. 1** {U}\n\n**Ex. 2** (a) {V} (b) {W}\n\n**Ex. 3** {Z}", "++++"),
    (f"**1.** {U}\n\n**2a.** {V}\n\n**2b.** {W}\n\n**3.** {Z}", "++++"),
    (f"# Problem 1\n{U}\n# Problem 2\n(i) {V}\n\n(ii) {W}", "+++-"),
    (f"# Problem 1\n{U}\n# Problem 2\nFirst {V}, and then {W}.", "+++-"),
    (f"# Problem 1\n{U}\n# Problem 2\nThe sum is $a - b$.", "+??-"),
    (f"# Problem 1\n{U}\n# Problem 2\n(a) {W}\n\n(b) {V}", "+??-"),
    (f"# Problem 1\n{U}\n# Problem 2\n- {V}\n- $w = 2ab$", "++?-"),
    (f"# Problem 1\n{U}\n# The third one\n$z = a$", "+???"),
    (f"# Problem 1\n{U}\n\nNow for number 3, {Z}.", "+--?"),
    (f"# Problem 4.1\n{U}\n# Problem 4.3\n{Z}", "????"),
    ("# Problem 1.1\n$u = a$\n# Problem 1.3\n$z = a$", "????"),
    (f"Here it all is. {U}. {V}.", "????"),
    (rf"\begin{{enumerate}} \item {U} \item $z = 2a^3$ \end{{enumerate}}", "+???"),
    (rf"\begin{{enumerate}} \item {U} \setcounter{{enumi}}{{2}} \item {Z} \end{{enumerate}}", "+--+"),
    (rf"\section*{{Problem \theprob}} {U} \section*{{Problem \theprob}} \section*{{Problem \theprob}} {Z}", "+--+"),
    (rf"\begin{{homeworkProblem}}[3] {Z} \end{{homeworkProblem}}", "---+"),
    (rf"\section{{Problem 1}} {U} \input{{rest}}", "+???"),
    (rf"\section{{Homework 2}} \subsection{{One}} {U} \subsection{{Two}} \subsection{{Three}} {Z}", "+--+"),
    (rf"\section{{Introduction}} Hello. \section{{Squares}} {U} \section{{Cubes}} {Z}", "+--+"),
]


@pytest.mark.parametrize(("submission", "verdicts"), MARKINGS, ids=lambda text: text[:40])
def test_problems_are_found_however_they_are_marked(submission, verdicts):
    signs = {"matches": "+", "differs": "x", "missing": "-", "undecided": "?"}
    answers = derive.check(submission, format="tex" if submission[0] == "\\" else "md", answers=SHEET).answers
    assert [answer.problem for answer in answers] == ["1", "2a", "2b", "3"]
    assert "".join(signs[answer.verdict] for answer in answers) == verdicts, answers


@pytest.mark.parametrize(
    ("second", "given", "verdict"),
    [
        ("Let $a$ be real. $v = (a + 1)^2$", "a^2 + 2a + 1", "undecided"),
        ("Let $a$ be real. $v = (a + 1)^2$", "A^2 + 2A + 1", "undecided"),
        ("Let $a$ be real. $v = (a + 1)^2$", "a^2 + 1", "differs"),
        (r"Let $a \in \{0, 1\}$. $v = 2a$", "a^2 + a", "undecided"),
        ("Let $s = a + 1$. Find it. $v = 2a + 2$", "2s", "undecided"),
        ("Find it. $v = 2/3$", "0.667", "undecided"),
        ("Find it. $v = 0.667$", "2/3", "undecided"),
        ("Find it. $v = 2/3$", "0.675", "differs"),
    ],
)
def test_an_answer_to_another_problem_is_not_called_wrong(second, given, verdict):
    first = "Let $a, s, A$ be real. $u = 5a$" if "a" in given.lower() or "s" in given else "Find it. $u = 5$"
    sheet, work = f"# Problem 1\n{first}\n# Problem 2\n{second}", f"# Problem 1\nThe answer is ${given}$."
    assert derive.check(work, format="md", answers=sheet).answers[0].verdict == verdict


def test_an_abbreviation_lasts_through_its_problem_and_no_further():
    sheet = "1. Let $s = a + b$.\n\n   (a) $u = 2s$\n\n   (b) $v = 3s$\n2. Let $s = a + b$. Then $w = 4s$."
    parts = "# Q1\n## (a)\nLet $s = (a + b)/2$. So $u = 4s$.\n## (b)\n$v = 3s$\n# Q2\n$w = 4s$"
    verdicts = [answer.verdict for answer in derive.check(parts, answers="<!-- -->\n" + sheet).answers]
    assert verdicts == ["matches", "differs", "matches"]


def test_a_problem_that_a_code_cell_may_answer_is_not_missing():
    cells = [("markdown", "# Problem 1\nFind it."), ("markdown", "# Problem 3\nFind it."), ("code", "a ** 3")]
    notebook = json.dumps({"cells": [{"cell_type": kind, "source": text} for kind, text in cells]})
    verdicts = [answer.verdict for answer in derive.check(notebook, answers=SHEET).answers]
    assert verdicts == ["missing", "missing", "missing", "undecided"]


@pytest.mark.parametrize(
    ("solution", "given", "verdict"),
    [
        (r"n / \sum_{i=1}^n x_i", r"1 / \bar x", "undecided"),
        (r"n / \sum_{i=1}^n x_i", r"\bar x", "differs"),
        (r"\sum_{i=1}^n \log(x_i / a)", r"\sum_j \ln x_j - n \ln a", "undecided"),
        ("X^T (X w - y)", "X^T X w - X^T y", "undecided"),
        ("2/3", "0.667", "undecided"),
    ],
)
def test_an_answer_to_a_distant_problem_is_found_among_many_wrong_ones(solution, given, verdict):
    names = r"Let $x_1, \dots, x_n > 0$, $a > 0$, $X \in \mathbb{R}^{n \times d}$, $w \in \mathbb{R}^d$. "
    first = f"5 ({solution})"
    sheet, work = (
        names + "".join(f"\n\n# Problem {k}\n$u = {value}$" for k, value in enumerate(values, 1))
        for values in ([first, *range(100, 112), solution], [given, *range(200, 213)])
    )
    answers = derive.check(work, format="md", answers=sheet).answers
    assert [answer.verdict for answer in answers[:13]] == [verdict, *["differs"] * 12]
