"""A homework of 40 steps in sums, matrices and expectations. Steps that start with `!` are slips."""

from itertools import pairwise

PROBLEMS = [
    (
        r"Let $x_1, \dots, x_n$ be real numbers, and let $\mu$ be real.",
        [
            r"\sum_{i=1}^{n} (x_i - \mu)^2",
            r"\sum_{i=1}^{n} (x_i - \mu) \cdot (x_i - \mu)",
            r"\sum_{i=1}^{n} (x_i^2 - 2 \mu x_i + \mu^2)",
            r"\sum_{i=1}^{n} x_i^2 - \sum_{i=1}^{n} 2 \mu x_i + \sum_{i=1}^{n} \mu^2",
            r"\sum_{i=1}^{n} x_i^2 - 2 \mu \sum_{i=1}^{n} x_i + n \mu^2",
            r"!\sum_{i=1}^{n} x_i^2 - \mu \cdot \left( 2 \sum_{i=1}^{n} x_i + n \mu \right)",
        ],
    ),
    (
        r"Let $x_1, \dots, x_n$ be real numbers, let $\mu$ be real and let $\sigma > 0$.",
        [
            r"\log \prod_{i=1}^{n} \frac{1}{\sqrt{2 \pi \sigma^2}} e^{-\frac{(x_i - \mu)^2}{2 \sigma^2}}",
            r"\sum_{i=1}^{n} \log\left( \frac{1}{\sqrt{2 \pi \sigma^2}} e^{-\frac{(x_i - \mu)^2}{2 \sigma^2}} \right)",
            r"\sum_{i=1}^{n} \left( -\log(\sqrt{2 \pi \sigma^2}) - \frac{(x_i - \mu)^2}{2 \sigma^2} \right)",
            r"-n \log\left( \sqrt{2 \pi \sigma^2} \right) - \sum_{i=1}^{n} \frac{(x_i - \mu)^2}{2 \sigma^2}",
            r"-\frac{n}{2} \log(2 \pi \sigma^2) - \frac{1}{2 \sigma^2} \sum_{i=1}^{n} (x_i - \mu)^2",
            r"-\frac{n}{2} \log(2 \pi) - n \log(\sigma) - \frac{1}{2 \sigma^2} \sum_{i=1}^{n} (x_i - \mu)^2",
        ],
    ),
    (
        r"Let $0 < \theta < 1$, and let $k$ and $n$ be integers with $0 < k < n$.",
        [
            r"\frac{d}{d\theta} \log\left( \theta^k \cdot (1 - \theta)^{n - k} \right)",
            r"\frac{d}{d\theta} \left( k \log(\theta) + (n - k) \log(1 - \theta) \right)",
            r"\frac{k}{\theta} - \frac{n - k}{1 - \theta}",
            r"\frac{k \cdot (1 - \theta) - (n - k) \theta}{\theta \cdot (1 - \theta)}",
            r"\frac{k - k \theta - n \theta + k \theta}{\theta \cdot (1 - \theta)}",
            r"\frac{k - n \theta}{\theta \cdot (1 - \theta)}",
        ],
    ),
    (
        r"Let $x_1, \dots, x_n$ and $y_1, \dots, y_n$ be real numbers, and let $m$ and $b$ be real.",
        [
            r"\frac{\partial}{\partial m} \sum_{i=1}^{n} (y_i - m x_i - b)^2",
            r"\sum_{i=1}^{n} \frac{\partial}{\partial m} (y_i - m x_i - b)^2",
            r"\sum_{i=1}^{n} 2 (y_i - m x_i - b) \cdot (-x_i)",
            r"-2 \sum_{i=1}^{n} (x_i y_i - m x_i^2 - b x_i)",
            r"-2 \sum_{i=1}^{n} x_i y_i + 2 m \sum_{i=1}^{n} x_i^2 + 2 b \sum_{i=1}^{n} x_i",
            r"2 \left( m \sum_{i=1}^{n} x_i^2 + b \sum_{i=1}^{n} x_i - \sum_{i=1}^{n} x_i y_i \right)",
        ],
    ),
    (
        r"Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$ and $w \in \mathbb{R}^d$.",
        [
            r"(y - X w)^T (y - X w)",
            r"(y^T - (X w)^T) (y - X w)",
            r"(y^T - w^T X^T) (y - X w)",
            r"y^T y - y^T X w - w^T X^T y + w^T X^T X w",
            r"y^T y - 2 w^T X^T y + w^T X^T X w",
            r"y^T y + w^T (X^T X w - 2 X^T y)",
        ],
    ),
    (
        r"Let $A, B \in \mathbb{R}^{d \times d}$ be invertible.",
        [
            r"\left( (A B)^{-1} \right)^T (A + B)^T",
            r"\left( B^{-1} A^{-1} \right)^T (A^T + B^T)",
            r"(A^{-1})^T (B^{-1})^T (A^T + B^T)",
            r"(A^{-1})^T (B^{-1})^T A^T + (A^{-1})^T (B^{-1})^T B^T",
            r"(A^{-1})^T (B^{-1})^T A^T + (A^{-1})^T",
            r"!(B^{-1})^T + (A^{-1})^T",
        ],
    ),
    (
        r"Let $Z$ be a random variable with mean $\mu$ and variance $\sigma^2$, and let $c$ be a constant.",
        [
            r"E[(Z - c)^2]",
            r"E[(Z - \mu + \mu - c)^2]",
            r"E[(Z - \mu)^2 + 2 (Z - \mu) \cdot (\mu - c) + (\mu - c)^2]",
            r"E[(Z - \mu)^2] + 2 (\mu - c) \cdot E[Z - \mu] + (\mu - c)^2",
            r"E[(Z - \mu)^2] + (\mu - c)^2",
            r"\sigma^2 + (\mu - c)^2",
        ],
    ),
    (
        r"Let $Z_1, \dots, Z_n$ be i.i.d. with mean $\mu$ and variance $\sigma^2$.",
        [
            r"E\left[ \frac{1}{n} \sum_{i=1}^{n} Z_i^2 \right]",
            r"\frac{1}{n} E\left[ \sum_{i=1}^{n} Z_i^2 \right]",
            r"\frac{1}{n} \sum_{i=1}^{n} E[Z_i^2]",
            r"\frac{1}{n} \sum_{i=1}^{n} (\sigma^2 + \mu^2)",
            r"\frac{1}{n} \cdot (n \sigma^2 + n \mu^2)",
            r"!\frac{\sigma^2}{n} + \mu^2",
        ],
    ),
]
STEPS = [
    (before.lstrip("!"), after.lstrip("!"), not after.startswith("!"))
    for _, lines in PROBLEMS
    for before, after in pairwise(lines)
]


def document(copies: int = 1, first: int = 0, problems: slice = slice(None)) -> str:
    """The homework as LaTeX. Each copy but copy 0 scales its lines by a number of its own, so no cache can answer."""
    parts = []
    for copy in range(first, first + copies):
        for setup, lines in PROBLEMS[problems]:
            rows = [rf"{copy + 1} \left( {line.lstrip('!')} \right)" if copy else line.lstrip("!") for line in lines]
            chain = " \\\\\n  &= ".join(rows)
            parts.append(f"\\section{{Problem}}\n{setup}\n\\begin{{align*}}\n& {chain}\n\\end{{align*}}\n")
    return "\n".join(parts)
