"""The pytest plug-in: `pytest --derive notes/` checks each document as a test.

pytest loads this in every project. It stands outside the package so that, without the option, the name `derive` stays
free for a module of the project's own.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("derive").addoption
    add("--derive", action="store_true", help="check the mathematics in LaTeX, Markdown, notebooks and text files")
    add("--derive-strict", action="store_true", help="as --derive, and also fail on what is undecided or not read")
    add("--derive-assume", default="", metavar="TEXT", help="declare symbols, as in 'sigma > 0, x in R^n'")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("derive") or config.getoption("derive_strict"):
        try:
            from derive.pytest_plugin import Documents
        except ModuleNotFoundError as error:
            raise pytest.UsageError(
                f"--derive needs the package derive, but another module has its name: {error}"
            ) from None
        config.pluginmanager.register(Documents())
