"""Steps on which ball arithmetic, differences, quadrature or a few random samples would give the wrong verdict."""

import pytest

import derive

REAL = "Let $x$, $y$ and $z$ be real numbers."
SQUARE = r"Let $A, B \in \mathbb{R}^{n \times n}$."
NORMAL = r"Let $Z \sim \mathcal{N}(0, 1)$."
COIN = r"Let $0 < \theta < 1$."

# The setting, a left side, what it equals, and what it does not.
TRAPS = {
    "square of a ball around zero": (REAL, r"(\sin^2 x + \cos^2 x - 1)^2", "0", "1"),
    "square of a ball around zero, in a sum": (REAL, r"y + (\sqrt{2}\sqrt{2} - 2)^2", "y", "2y"),
    "cancellation that leaves a wide ball": (REAL, "(10^{60} + x) - 10^{60}", "x", "2x"),
    "truncation in a first difference": (REAL, r"\frac{d}{dx} x^3", "3x^2", "3x^2 + 10^{-20}"),
    "truncation where the derivative is zero": (REAL, r"\left. \frac{d}{dx} x^3 \right|_{x=0}", "0", "1"),
    "truncation in a steep function": (REAL, r"\frac{d}{dx} e^{1000x}", "1000 e^{1000x}", "999 e^{1000x}"),
    "truncation in a fourth difference": (REAL, r"\frac{d^4}{dx^4} \sin(2x)", r"16 \sin(2x)", r"-16 \sin(2x)"),
    "integral of a root at its pole": ("", r"\int_0^1 \frac{1}{\sqrt{x}} \, dx", "2", "1"),
    "integral of a log at zero": ("", r"\int_0^1 \log x \, dx", "-1", "1"),
    "integral with two singular ends": ("", r"\int_0^1 \frac{1}{\sqrt{x(1-x)}} \, dx", r"\pi", r"\frac{\pi}{2}"),
    "moment beyond three-point quadrature": (NORMAL, r"\mathbb{E}[Z^6]", "15", "9"),
    "moment of degree ten": (NORMAL, r"\mathbb{E}[Z^{10}]", "945", "825"),
    "degree hidden in a variance": (NORMAL, r"\operatorname{Var}(Z^3)", "15", "9"),
    "moment of no polynomial": (NORMAL, r"\mathbb{E}[e^Z]", "e^{1/2}", r"\frac{2 + \cosh \sqrt{3}}{3}"),
    "trace identity of 2 x 2 matrices": (
        SQUARE,
        r"\mathrm{tr}(AABBAB)",
        r"\mathrm{tr}(BAABBA)",
        r"\mathrm{tr}(AABABB)",
    ),
    "true in even sizes": (SQUARE, r"\det(-A)", r"(-1)^n \det(A)", r"\det(A)"),
    "true in odd sizes": (SQUARE, r"\det(-A)", r"(-1)^n \det(A)", r"-\det(A)"),
    "true for a positive number": (REAL, "|x|", r"\max(x, -x)", "x"),
    "true for a negative number": (REAL, r"\sqrt{x^2}", "|x|", "-x"),
    "true for like signs": (REAL, "|xy|", "|x| |y|", "xy"),
    "true unless both are negative": (REAL, r"\max(x, 0) \max(y, 0)", r"\max(y, 0) \max(x, 0)", r"\max(xy, 0)"),
    "true unless all three are negative": (REAL, r"|\max(x, y, z)|", r"|\min(-x, -y, -z)|", r"\max(x, y, z)"),
    "true between whole numbers": (REAL, r"\lceil x \rceil", r"-\lfloor -x \rfloor", r"\lfloor x \rfloor + 1"),
    "true for small numbers": (REAL, r"\min(x, 50)", r"-\max(-x, -50)", "x"),
    "tiny likelihoods": (
        COIN,
        r"\theta^{900} (1-\theta)^{900}",
        r"(\theta - \theta^2)^{900}",
        r"\theta^{901} (1-\theta)^{899}",
    ),
    "tiny numbers": (REAL, "e^{-5000} e^{x}", "e^{x - 5000}", "e^{-x - 5000}"),
    "huge numbers": (REAL, r"\frac{d}{dx} (x+1)^{99999}", "99999 (x+1)^{99998}", "99998 (x+1)^{99998}"),
}


def step(setting, formula):
    return derive.check(rf"{setting} Then \[ {formula} \]", format="tex").steps[-1]


def verdict(setting, formula):
    return step(setting, formula).verdict


@pytest.mark.parametrize("trap", TRAPS)
def test_the_right_value_is_confirmed(trap):
    setting, left, right, _ = TRAPS[trap]
    assert verdict(setting, f"{left} = {right}") == "tested"


@pytest.mark.parametrize("trap", TRAPS)
def test_the_tempting_value_is_wrong(trap):
    setting, left, _, tempting = TRAPS[trap]
    assert verdict(setting, f"{left} = {tempting}") == "wrong"


@pytest.mark.parametrize(
    "formula",
    [
        r"\frac{1}{x - x} = 5",
        r"\frac{1}{\sin^2 x + \cos^2 x - 1} = 5",
        r"\log(-1 - x^2) = 5",
        r"\sqrt{-1 - x^2} = 5",
        r"\log(-1 - x^2) \le 5",
        r"(10^{400} + \sqrt{2} x) - 10^{400} = 2x",
        r"\int_0^1 \frac{1}{x} \, dx = 5",
        r"\int_{-1}^1 \frac{1}{x^2} \, dx = -2",
        r"\int_{-1}^1 \frac{1}{x} \, dx = 0",
        r"\sum_{k=0}^\infty 2^k = -1",
        r"\sum_{k=0}^\infty (-1)^k = \frac{1}{2}",
        r"\left. \frac{d}{dx} |x| \right|_{x=0} = 0",
        r"\lim_{x \to 0} \frac{|x|}{x} = 1",
        r"\mathbb{E}[Z^{40}] = 1",
        "e^{-5000 - x^2} = 0",
    ],
)
def test_a_value_that_is_undefined_or_out_of_reach_confirms_nothing(formula):
    assert verdict(f"{REAL} {NORMAL}", formula) in ("wrong", "undecided")


@pytest.mark.parametrize(
    ("setting", "formula"),
    [
        (REAL, "(x - y)^2 > 0"),
        (REAL, r"x^2 = y^2 \implies x = y"),
        (f"{REAL} Suppose that $(4 - x)^2 = 9$.", "4 - x = 3"),
        (REAL, r"xy = xz \implies y = z"),
        (REAL, r"x^2 - 2.001 xy + y^2 \ge 0"),
        (REAL, r"\sum_{k=0}^\infty x^k = \frac{1}{1 - x}"),
        (SQUARE, r"\operatorname{rank}(AB) = \operatorname{rank}(A)"),
        (rf"{SQUARE} Let $u \in \mathbb{{R}}^n$.", r"Au = 0 \implies u = 0"),
        (rf"{SQUARE} Let $u \in \mathbb{{R}}^n$.", "u^T A^T A u > 0"),
        ("Let $n$ be a positive integer.", r"n^2 \le 100 n"),
        ("Let $n$ be a positive integer.", r"\sum_{k=1}^n \frac{1}{k} \le 3"),
    ],
)
def test_a_claim_that_fails_only_in_special_or_large_cases_is_not_confirmed_outright(setting, formula):
    found = step(setting, formula)
    assert found.verdict in ("wrong", "undecided") or found.assumes


@pytest.mark.parametrize("letter", "abcdmpqrstuvwxyz")
def test_no_name_draws_only_one_sign(letter):
    for side in (letter, f"-{letter}"):
        assert verdict(f"Let ${letter}$ be a real number.", f"|{letter}| = {side}") == "wrong"


def test_an_identity_of_one_size_holds_at_that_size():
    assert verdict(r"Let $A, B \in \mathbb{R}^{2 \times 2}$.", r"\mathrm{tr}(AABBAB) = \mathrm{tr}(AABABB)") == "tested"


@pytest.mark.parametrize("far", [40, -40, 10**6])
def test_a_root_far_from_any_start_is_not_lost(far):
    assert verdict(REAL, rf"(x - 1)(x - ({far})) = 0 \implies x = 1") == "wrong"


def test_an_assumption_is_not_met_by_making_a_number_one():
    setting = r"Let $s > 0$, $a > 0$ and $b > 0$. Suppose that $s^a (a + b)^2 = s^b (a + b)^2$."
    assert verdict(setting, r"\log s + a = a - \log s") in ("wrong", "undecided")
