import pytest
from fuzzing import document

import derive


def test_random_documents_raise_no_error():
    verdicts = set()
    for seed in range(200):
        text, format = document(seed)
        report = derive.check(text, format=format)
        assert str(report).replace("\n", "").isprintable(), seed
        verdicts |= report.counts.keys()
    assert verdicts >= {"tested", "wrong", "undecided"}  # the documents get as far as the evaluator


@pytest.mark.parametrize(
    "text",
    [
        r"\[ \sum_i \min_i 1 = 30 \]",
        r"\[ \lim_{x \to i} \max_{x} I \propto \nabla w \]",
        r"\[ p(a) = {(a) p(b \mid \lfloor 5 \rfloor)}{(a)} \]",
        r"$A$ positive definite. \[ (f(w))((w)) \ne e^{A} \]",
        r"\[ (0) = ((\mathbf{1})^{n}) \]",
        r"\[ \operatorname{softmax}(2) = \operatorname{softmax}(2) \]",
        r"\[ 1 = \log_{{N}(e)}(w, B) \ne i \]",
        r"$X \sim {Binomial}(p({(i)}), (y))$ \[ P((X){0}{const}) \propto |\sigma| \]",
        r"$K$ $F(c) = \sum_k {1}_k(z) 2$ $F' = 0$ \[ = {r}{\sum_k k} \]",
        r"$Z_1, \dots, Z_p$ have variance $\sigma^2$, $\mathrm{Cov}(Z_i, Z_j) = 2$. "
        r"\[ \mathrm{Var}(\frac1B \sum_{i=1}^B Z_i) = \sum_{i=1}^9 \mathrm{Cov}(Z_i, Z_1) \]",
    ],
)
def test_nonsense_found_by_fuzzing_raises_no_error(text):
    steps = derive.check(text, format="tex", prove=True).steps
    assert steps
    assert not any(step.bug for step in steps)
