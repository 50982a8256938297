import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from derive.cli import main

RNG = np.random.default_rng(0)
HOUSES = pd.DataFrame({"size": RNG.uniform(40, 200, 40), "rooms": RNG.integers(1, 7, 40)})
HOUSES["price"] = HOUSES @ [12, 80] + 500 + RNG.normal(0, 100, 40)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HOUSES.to_csv("houses.csv", index=False)
    return tmp_path


@pytest.fixture
def fit(capsys):
    def run(*arguments):
        assert main(["fit", *arguments, "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_a_coin(fit, folder):
    (folder / "flips.txt").write_text("H\nT\nT\nH\nT\n")
    report = fit("bernoulli", "flips.txt")
    assert report["estimate"] == {"theta": 0.4}
    assert report["standard_error"]["theta"] == pytest.approx(stats.sem([1, 0, 0, 1, 0], ddof=0))


def test_common_names_of_models(fit):
    assert fit("linear", "houses.csv") == fit("least-squares-offset", "houses.csv")
    assert fit("Normal", "houses.csv", "--target", "size") == fit("gaussian", "houses.csv", "--target", "size")


@pytest.mark.parametrize("command", [["fit", "exponential"], ["mle", "exponential", "--data"]])
def test_an_empty_row_in_a_single_column_is_a_missing_value(command, folder, capsys):
    (folder / "waits.csv").write_text("wait\n1.5\n\n2.5\n")
    assert main([*command, "waits.csv"]) == 2
    assert "row 3, column 'wait': the cell is empty" in capsys.readouterr().err
    (folder / "waits.csv").write_text("\nwait\n1.5\n2.5\n\n\n")
    assert main([*command, "waits.csv", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["estimate"] == {"lambda": 0.5}


def test_models_of_one_column(fit):
    size, rooms = HOUSES["size"].to_numpy(), HOUSES["rooms"].to_numpy()
    report = fit("gaussian", "houses.csv", "--target", "Size")
    assert report["estimate"] == pytest.approx({"mu": size.mean(), "sigma2": size.var()})
    assert report["standard_error"] == pytest.approx({"mu": stats.sem(size), "sigma2": size.var() * np.sqrt(2 / 40)})
    assert fit("poisson", "houses.csv", "--target", "2")["standard_error"]["lambda"] == pytest.approx(
        np.sqrt(rooms.mean() / 40)
    )
    assert fit("exponential", "houses.csv", "--target", "size")["estimate"]["lambda"] == pytest.approx(1 / size.mean())


def test_a_line_agrees_with_scipy(fit):
    report, peer = fit("line", "houses.csv", "--features", "size"), stats.linregress(HOUSES["size"], HOUSES["price"])
    assert report["estimate"] == pytest.approx({"size": peer.slope, "offset": peer.intercept})
    assert report["standard_error"] == pytest.approx({"size": peer.stderr, "offset": peer.intercept_stderr})
    assert report["r_squared"] == pytest.approx(peer.rvalue**2)


@pytest.mark.parametrize(("name", "offset"), [("least-squares", 0), ("least-squares-offset", 1)])
def test_new_rows_are_matched_by_name(fit, folder, name, offset):
    (folder / "new.csv").write_text("Rooms;note;size\n3;old;100,5\n")
    w = np.linalg.lstsq(np.column_stack([HOUSES[["size", "rooms"]], np.full(40, offset)]), HOUSES["price"])[0]
    assert fit(name, "houses.csv", "--predict", "new.csv")["predictions"] == pytest.approx([w @ [100.5, 3, offset]])


def test_an_index_is_left_out_and_named(fit):
    HOUSES.sample(frac=1, random_state=0).to_csv("shuffled.csv")
    report = fit("linear", "shuffled.csv", "--predict", "shuffled.csv")
    assert report["estimate"] == pytest.approx(fit("linear", "houses.csv")["estimate"])
    assert sum("taken for an index" in note for note in report["notes"]) == 2


def test_logistic_regression(fit):
    x = np.linspace(-2, 2, 60)
    y = x + np.random.default_rng(1).logistic(size=60) > 0.5
    pd.DataFrame({"x": x, "y": y}).to_csv("labels.csv", index=False)
    X = np.column_stack([x, np.ones(60)])
    w = optimize.root(lambda w: X.T @ (special.expit(X @ w) - y), [0, 0]).x
    p = special.expit(X @ w)
    report = fit("logistic", "labels.csv")
    assert list(report["estimate"].values()) == pytest.approx(w)
    assert list(report["standard_error"].values()) == pytest.approx(
        np.sqrt(np.diag(np.linalg.inv(X.T * p * (1 - p) @ X)))
    )


@pytest.mark.parametrize(
    "model",
    [
        ["least-squares-offset"],
        ["slope", "--features", "size"],
        ["gaussian", "--target", "size"],
        ["poisson", "--target", "rooms"],
    ],
)
def test_the_text_report_and_the_plot(capsys, folder, model):
    assert main(["fit", model[0], "houses.csv", *model[1:], "--plot", "plots/fit.png"]) == 0
    assert "(40 rows)" in capsys.readouterr().out
    assert (folder / "plots/fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("bernoulli", "x\n1\n0\n2\n", "row 4, column 'x': 2 is not 0 or 1"),
        ("bernoulli", "H\nT\nX\nH\n", "row 3"),
        ("poisson", "1\n2.5\n", "row 2"),
        ("gaussian", "3\n3\n", "all equal"),
        ("gaussian", "a,b\n1,2\n3,4\n", "choose one with --target"),
        ("gaussian --predict data.csv", "1\n2\n", "for regressions"),
        ("gaussian --plot data.csv", "1\n2\n", "--plot needs a file ending"),
        ("least-squares", "a,b,c,y\n1,5,2,1\n2,3,4,2\n4,1,8,2\n3,1,6,0\n", "columns 'a', 'c' are linearly dependent"),
        ("least-squares-offset", "m,f,y\n1,0,1\n0,1,2\n1,0,2\n0,1,4\n", "columns 'm', 'f' and the offset"),
        ("least-squares-offset", "a,y\n2,1\n2,2\n2,4\n", "column 'a' is constant"),
        ("least-squares", "who,a,y\nAnn,1,2\nBo,2,3\n", "--features"),
        ("least-squares --target z", "a,y\n1,2\n2,3\n", "no column 'z'; its columns are 'a', 'y'"),
        ("linear", "ID,a,y\n7,1,2\n8,2,3\n9,4,4\n", "'ID' of data.csv seems only to number the rows"),
        ("linear", "0,5,2\n1,2,3\n2,4,4\n", "leave it out with --features x2"),
        ("line", "a,b,y\n1,2,3\n2,1,4\n", "one feature"),
        ("logistic", "x,y\n1,0\n2,0\n3,1\n4,1\n", "separate the classes"),
        ("logistic", "x,y\n1,0\n2,0\n2,1\n4,1\n", "separate the classes"),
        ("gauss", "1\n2\n", "choose from bernoulli, gaussian"),
    ],
)
def test_errors(capsys, folder, arguments, text, message):
    (folder / "data.csv").write_text(text)
    name, *options = arguments.split()
    assert main(["fit", name, "data.csv", *options]) == 2
    assert message in capsys.readouterr().err
