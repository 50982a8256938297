import numpy as np
import pytest

from derive.numeric.data import read_sample, read_table

CLEAN = "size,price\n1.5,10\n2.25,-20\n3,30.5\n"
VALUES = [[1.5, 10], [2.25, -20], [3, 30.5]]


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
    assert read_sample(tmp_path / "b.npy").values.tolist() == [1, 0, 1]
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
    assert read_sample(saved(text)).values.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "x\n1,5\n2\n3,25\n",
        "T\n1.5\n2\n3.25\n",
        "sep=,\nx\n1.5\n2\n3.25\n",
        "Heights in m\n\nx\n1.5\n2\n3.25\n",
        "1.5, 2, 3.25\n",
    ],
)
def test_one_column(saved, text):
    assert read_sample(saved(text)).values.tolist() == [1.5, 2, 3.25]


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


def test_a_fault_far_down_a_long_file(saved):
    with pytest.raises(ValueError, match="row 130002, column 'y': 'x'"):
        read_table(saved("x,y\n" + "1.25,2.5\n" * 130_000 + "1,x\n")).numbers("y")


def test_choosing_a_column(saved):
    assert read_sample(saved(CLEAN), "PRICE").place(1).endswith("row 3, column 'price'")
    with pytest.raises(ValueError, match="'size', 'price': choose one with --column"):
        read_sample(saved(CLEAN))
