import io

import numpy as np
import pandas as pd
import pytest

from derive.numeric.data import read_table, sample_in

CLEAN = "size,price\n1.5,10\n2.25,-20\n3,30.5\n"
VALUES = [[1.5, 10], [2.25, -20], [3, 30.5]]
FRAME = pd.DataFrame(VALUES, columns=["size", "price"])
SCORES = "name,a,b\nAnn,52,1610\nBo,80,2320\nCy,65,950\nDi,120,3410\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "House prices, 2024\n\n" + CLEAN,
        "House prices,\n,\n" + CLEAN + ",\n\n",
        "House prices\n" + CLEAN,
        "# exported, by hand\n" + CLEAN,
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace("\n", "\n\n"),
        '"size","price"\n"1,5","10"\n"2,25","-20"\n"3","30,5"',
        ",size,price\n0,1.5,10\n1,2.25,-20\n2,3,30.5\n",
        ("Houses\n\n\n" + CLEAN).replace("\n", "\r"),
        ("Houses\n" + CLEAN).replace("\n", "\r\r\n"),
        '"Houses\nof 2024"\n\n' + CLEAN,
        CLEAN + "\nSource: land registry\n",
        CLEAN + "# the end\n",
        "| size | price |\n|---|--:|\n| 1.5 | 10 |\n| 2.25 | -20 |\n| 3 | 30.5 |\n",
        FRAME.to_csv(sep=" "),
        FRAME.set_axis([7, 7, 0]).to_csv(),
        FRAME.set_axis(list("abc")).to_csv(),
        FRAME.set_axis(pd.MultiIndex.from_arrays([[0, 0, 1], [0, 1, 0]])).to_csv(),
        pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
        FRAME.set_axis([9, 4, 6]).to_string(),
        '"size" "price"\n"1" 1.5 10\n"2" 2.25 -20\n"3" 3 30.5\n',
        '"size","price"\n"4",1.5,10\n"9",2.25,-20\n"11",3,30.5\n',
        "size\tprice\nBRCA\t1.5\t10\nTP53\t2.25\t-20\nMYC\t3\t30.5\n",
        '"";"size";"price"\n"1";1,5;10\n"2";2,25;-20\n"3";3;30,5\n',
    ],
)
def test_tables_as_people_save_them(saved, text):
    table = read_table(saved(text))
    assert table.columns == ["size", "price"]
    assert table.matrix(table.columns).to_numpy().tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    assert read_table(saved(CLEAN.replace("size", "größe"), encoding)).columns == ["größe", "price"]


def test_a_file_without_a_header_keeps_its_first_row(saved):
    table = read_table(saved(CLEAN.partition("\n")[2]))
    assert table.matrix(["x1", "x2"]).to_numpy().tolist() == VALUES


def test_npy(tmp_path):
    np.save(tmp_path / "a.npy", np.array(VALUES))
    np.save(tmp_path / "b.npy", np.array([1, 0, 1], dtype=np.int8))
    np.save(tmp_path / "c.npy", np.array([{}], dtype=object))
    assert read_table(tmp_path / "a.npy").matrix(["x1", "x2"]).to_numpy().tolist() == VALUES
    assert sample_in(read_table(tmp_path / "b.npy")).values.tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="cannot read"):
        read_table(tmp_path / "c.npy")


@pytest.mark.parametrize(
    "text",
    [
        "H\nT\nH\n",
        "flip\nh\nt\nH\n",
        "h\nt\nh",
        "H,T,H",
        "H T H",
        "HTH",
        "Heads\ntails\nHEADS\n\n",
        "1\n0\n1",
        "ok\nTRUE\nFALSE\nTRUE",
    ],
)
def test_coin_flips(saved, text):
    assert sample_in(read_table(saved(text))).values.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "x\n1,5\n2\n3,25\n",
        "T\n1.5\n2\n3.25\n",
        "sep=,\nx\n1.5\n2\n3.25\n",
        "Heights in m\n\nx\n1.5\n2\n3.25\n",
        "1.5, 2, 3.25\n",
        "```csv\nx\n1.5\n2\n3.25\n```\n",
        "who,x\nAnn,1.5\nBo,2\nCy,3.25\n",
    ],
)
def test_one_column(saved, text):
    assert sample_in(read_table(saved(text))).values.tolist() == [1.5, 2, 3.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,\n5,6\n", "row 3, column 'y': the cell is empty"),
        ("x,y\n1,2\n3\n5,6\n", "row 3, column 'y': the cell is empty"),
        ("Title\n\nx,y\n1,2\n\n3,abc\n", "row 6, column 'y': 'abc' is not a number"),
        ("x,y\nfew,many\n1,2\n3,4\n", "row 2, column 'x': 'few'"),
        ("1,oops\n1,2\n3,4\n", "row 1, column 'x2': 'oops'"),
        ("x,y\n1,2\n3,NA\n", "row 3, column 'y': 'NA'"),
        ("x,y\n1,2\n3,inf\n", "row 3, column 'y': 'inf' is not a finite number"),
        ('x,y\n1,"1,200"\n3,"2,500"\n', "row 2, column 'y': '1,200' .* thousands separator"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "row 3: there are more cells"),
        ("x\n1\n\n3\n", "row 3, column 'x': the cell is empty"),
        ("x\n\n1\n3\n", "row 2, column 'x': the cell is empty"),
        ("x\nabc\n1\n3\n", "row 2, column 'x': 'abc'"),
        ("who,x\na,1\nb,2\nTotal,3\n", "row 4: 'Total' marks a summary"),
        ("0,1\n1.5,2.0\n2.5,3.0\n", "row 1 may be the column numbers"),
        ("0,1\n52,1610\n80,2320\n", "row 1 may be the column numbers"),
        ("x;y\n52;1,610\n65;950\n", "row 2, column 'y': '1,610' may be 1610 or 1.610"),
        ("x;y\n52;1.615\n65;2.325\n", "row 2, column 'y': '1.615' may be 1615 or 1.615"),
        ("x\ty\n52\t1.610\n65\t950\n", "row 2, column 'y': '1.610' may be"),
        ("x;y\n1.72;5\n1,655;6\n1.8;7\n", "row 3, column 'x': '1,655' may be"),
        ("x,y\n1,1,610\n2,2,320\n", "row 2: there are more cells .* comma inside a number"),
        ("1,610, 2,320, 950\n", "'1,610' may be one number or two"),
        ("a b c\n1 2 3\n4   6\n7 8 9\n", "row 3: a cell is missing"),
        ("floor size  price\n52  161\n80  232\n", "3 names for 2 columns"),
        ('who,x\nAnn,1\n",2\n",3\nBo,4\n', "row 3: a quotation mark"),
        (SCORES + "Mean,79.25,2072.5\nSD,29.5,1053\n", "row 6: 'Mean' marks a summary"),
        (SCORES + "SD,29.5,1053\n", "row 6: 'SD' marks a summary"),
        (SCORES + "Max,120,3410\n", "row 6: 'Max' marks a summary"),
        (SCORES + "Class average,79,2073\n", "row 6: 'Class average' marks a summary"),
        (SCORES.replace("Ann", "Total,317,8290\nAnn"), "row 2: 'Total' marks a summary"),
        (SCORES.replace("Cy", "Subtotal,132,3930\nCy") + "Subtotal,185,4360\n", "row 4: 'Subtotal'"),
        (SCORES + "Keskiarvo,79.25,2072.5\nHajonta,29.5,1053\n", "row 6: it holds the mean"),
        ("a,b\n52,1610\n80,2320\n65,950\n197,4880\n", "row 5: it holds the sum"),
        ("a,b\n1,2\n2,4\n3,6\n\n6,12\n", "row 6: it holds the sum"),
        ("x,x\n1,2\n", "two columns named 'x'"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        (b"PK\3\4 zipped", "save the table as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "not a text file"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        table = read_table(saved(text))
        table.matrix(table.columns)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('x,y\n1,"1,610.50"\n2,950.00\n', [1610.5, 950]),
        ("x;y\n1;1.610,50\n2;950,00\n", [1610.5, 950]),
        ("x;y\n1;1 610\n2;12'500\n", [1610, 12500]),
        ('x,y\n1,"1,610"\n2,"2,320,000"\n', [1610, 2_320_000]),
        ("x;y\n1;1,610\n2;0,950\n", [1.61, 0.95]),
        ("x;y\n1,5;1,610\n2;2,320\n", [1.61, 2.32]),
        ("x\ty\n1\t1.610\n2\t2.320\n", [1.61, 2.32]),
        ("x,y\n1,0.000000000000000000123\n2,3\n", [1.23e-19, 3]),
        ("x,y\n1,TRUE\n2,FALSE\n", [1, 0]),
        ("town,2019,2020\nA,52,16\nB,80,23\n", [16, 23]),
        (",0,1\n0,52,16\n1,80,23\n", [16, 23]),
        ("0,1,2\n0.5,1.5,2.5\n3.0,4.0,5.0\n", [2.5, 5]),
        ("0,1\n1,3\n2,5\n", [1, 3, 5]),
        ("0,1\n10,25\n20,47\n", [1, 25, 47]),
        ("x\n1\n2\n3\n6\n", [1, 2, 3, 6]),
        ("who,x\nAnn,5\nSD,9\nBo,4\nMax,7\n", [5, 9, 4, 7]),
        ("rating,x\ngood,5\naverage,9\npoor,4\naverage,7\n", [5, 9, 4, 7]),
        ('note,x\n"two\nlines",5\nshort,9\n', [5, 9]),
    ],
)
def test_the_last_column_where_the_file_settles_the_doubt(saved, text, values):
    table = read_table(saved(text))
    assert table.numbers(table.columns[-1]).tolist() == values


@pytest.mark.parametrize(
    ("rows", "statistic"),
    [("1 2 3 6", "sum"), ("-1 4 2 5", "sum"), ("2 4 9 5", "mean"), ("1 2 3 7", None), ("0 1 0 1", None)],
)
def test_a_last_row_that_may_be_a_summary_is_kept_and_named(saved, rows, statistic):
    table = read_table(saved("\n".join(["x", *rows.split()])))
    assert table.numbers("x").tolist() == list(map(int, rows.split()))
    named = [note for note in table.notes if "row 5" in note and f"the {statistic} of" in note]
    assert len(table.notes) == len(named) == bool(statistic)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_file_under_a_title(saved, end):
    text = "Readings\n\nx,y\n7,8\n" + "1.25,2.5\n" * 130_000
    assert read_table(saved(text.replace("\n", end))).numbers("x").sum() == 7 + 1.25 * 130_000


def test_a_fault_far_down_a_long_file(saved):
    with pytest.raises(ValueError, match="row 130002, column 'y': 'x'"):
        read_table(saved("x,y\n" + "1.25,2.5\n" * 130_000 + "1,x\n")).numbers("y")


def test_choosing_a_column(saved):
    assert sample_in(read_table(saved(CLEAN)), "PRICE").place(1).endswith("row 3, column 'price'")
    with pytest.raises(ValueError, match="'size', 'price': choose one with --column"):
        sample_in(read_table(saved(CLEAN)))
