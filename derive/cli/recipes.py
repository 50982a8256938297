"""What the commands that derive from a formula share: `mle`, `minimize` and `grad`."""

import argparse
import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation


def configure(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile("-[^-]")  # or argparse takes -x^2, or -1 < a < 1, for an option
    parser.add_argument(
        "--format", choices=("text", "tex", "md", "json"), default="text", help="tex is a fragment to paste"
    )


def show(derivation: "Derivation", format: str, result: Mapping[str, Any], closed_form: bool, **extras: Any) -> int:
    """Print the page, or else JSON with those extras that are not empty."""
    from derive.algebra.printer import latex

    if format != "json":
        print(derivation.render(format), end="")
        return 0
    report = {
        "closed_form": closed_form,
        "result": {name: latex(value) for name, value in result.items()},
        **{key: value for key, value in extras.items() if value},
        "steps": [asdict(step) for step in derivation.steps],
    }
    print(json.dumps(report, indent=2))
    return 0
