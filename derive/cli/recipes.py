"""What the commands that derive from a formula or a model share."""

import argparse
import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation


def configure(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile("-[^-]")  # or argparse takes -x^2, or -1 < a < 1, for an option
    parser.add_argument(
        "--format", choices=("text", "tex", "md", "json"), default="text", help="tex is a fragment to paste"
    )
    parser.add_argument(
        "-o", "--output", type=_page_file, metavar="FILE", help="also write a page that stands alone, as .tex or .pdf"
    )


def repeatable(parser: argparse.ArgumentParser, option: str, help: str, **options: Any) -> None:
    """An option that may be given several times."""
    parser.add_argument(option, **{"action": "append", "default": [], "metavar": "TEXT", "help": help, **options})


def _page_file(name: str) -> Path:
    if Path(name).suffix.lower() not in (".tex", ".pdf"):
        raise argparse.ArgumentTypeError("the name must end in .tex or .pdf; for another format, redirect --format")
    return Path(name)


def show(derivation: "Derivation", args: argparse.Namespace, result: Mapping[str, Any], **extras: Any) -> int:
    """Print the page, or else JSON with those extras that are not empty."""
    from derive.algebra.printer import latex

    if args.output:
        from derive.deriving.building import write_alone

        write_alone(derivation, args.output)
    if args.format != "json":
        print(derivation.render(args.format), end="")
        return 0
    report = {
        "closed_form": derivation.closed_form,
        "result": {name: latex(value) for name, value in result.items()},
        **{key: _plain(value) for key, value in {**extras, "warnings": derivation.warnings}.items() if value},
        "steps": [asdict(step) for step in derivation.steps],
    }
    print(json.dumps(report, indent=2))
    return 0


def _plain(value: Any) -> Any:
    """As JSON can hold it: an array as lists, and a number that is not finite as null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and value - value != 0 else value
