import pytest


@pytest.fixture(autouse=True, scope="module")
def internal_errors_are_raised():
    """A user sees an error of ours as an undecided step, which most tests here would let through."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DERIVE_RAISE", "1")
        yield
