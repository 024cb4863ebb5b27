"""Tables as people save them: the clean file's result, or a message that names the cause."""

import gzip
import os
import re
import threading
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsekit as sk
from sparsekit.core.tables.cells import to_number
from sparsekit.io.dataset.load import load_dataset
from sparsekit.io.dataset.request import Request
from sparsekit.io.formats import decoding
from sparsekit.io.formats.dialect import Dialect

HEADER = ["name", "age", "dose", "año", "site", "blood pressure"]
ROWS = [
    ["p1", 34, 1.25, 1990, "Köln", 1034.5],
    ["p2", 51, -0.5, 1991, "Paris", 2210.25],
    ["p3", 47, 2.75, 1985, "Köln", 1501.125],
    ["p4", 29, 0.125, 2001, "Paris", 987.5],
    ["p5", 62, 3.5, 1977, "Köln", 3020.75],
    ["p6", 40, 1.5, 1999, "Bonn", 12.0],
]
LINES = [",".join(map(str, row)) for row in [HEADER, *ROWS]]
CLEAN = "\n".join(LINES) + "\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def load(name, target="blood pressure", **options):
    return load_dataset(Request(file=name, target=[target], dialect=Dialect(**options)))


def assert_is_the_clean_table(data):
    assert data.known["names"] == ["age", "dose", "año", "siteKöln", "siteParis"]
    expected = [[*row[1:4], row[4] == "Köln", row[4] == "Paris"] for row in ROWS]
    np.testing.assert_array_equal(data.X, expected)
    np.testing.assert_array_equal(data.y[:, 0], [row[5] for row in ROWS])


def write(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, and numbers in labels": re.sub(r"p(\d)", r"plot \1", CLEAN.replace(",", "\t")),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace("blood pressure", '"blood pressure"').replace(",", "  \t "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": GERMAN.replace("1034,5", "1.034,5"),
    "thousands commas": CLEAN.replace("1034.5", '"1,034.5"'),
    "thousands spaces": GERMAN.replace("1034,5", "1\u202f034,5"),
    "typographic minus": CLEAN.replace("-0.5", "−0.5"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)"),
    "minus at the end": CLEAN.replace("-0.5", "0.5-"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": ("Title\n\n" + CLEAN).replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 1).replace("ñ", "n\u0303"),
    "empty rows": "\n\n" + CLEAN.replace("p3", "\n  \n,,,,,\np3") + ",,,,,\n\n",
    "title": "Trial of 2024, second phase\n" + CLEAN,
    "padded title": "Trial;;;;;\n;;;;;\n" + GERMAN,
    "export details": "Exported,2024-01-03\nRows,6\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "comments": "# made by a script\n# " + CLEAN,
    "units": "\n".join([LINES[0], ",years,mg,,,mmHg", *LINES[1:]]),
    "group names": "who,who,what,what,where,outcome\n" + CLEAN,
    "totals": CLEAN + "Total,263,8.625,11943,,8766.125\n\nSource: the clinic\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "line breaks in cells": CLEAN.replace("name", '"full\nname"').replace("p2", '"p\n2"') + "\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in data": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "R's row names": CLEAN.removeprefix("name,"),
    "pandas' index": re.sub(r"p(\d)", r"\1", CLEAN.removeprefix("name")),
    "numeric identifiers": re.sub(r"p(\d)", r"7\g<1>0", CLEAN.replace("name", "patient_id")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(spelling):
    assert_is_the_clean_table(load(write(SPELLINGS[spelling])))


@pytest.mark.parametrize("spelling", ["padded title", "units", "export details"])
def test_the_header_is_found_with_no_target_to_go_by(spelling):
    write(SPELLINGS[spelling].replace("blood pressure", "y"))
    assert_is_the_clean_table(load_dataset(Request(file="t.csv")))


@pytest.mark.parametrize("target", [" Blood Pressure ", "blood_pressure", "blood*", "5", "-1"])
def test_the_target_is_found_however_it_is_typed(target):
    assert_is_the_clean_table(load(write(CLEAN), target))


def test_gzip_and_pipes():
    assert_is_the_clean_table(load(write(gzip.compress(CLEAN.encode()), "t.csv.gz")))
    if hasattr(os, "mkfifo"):
        os.mkfifo("pipe")
        threading.Thread(target=write, args=(CLEAN, "pipe"), daemon=True).start()
        assert_is_the_clean_table(load("pipe"))


def test_other_code_pages_are_named_with_an_option(caplog):
    write("вес,цена\n1,2.5\n3,4.5\n".encode("cp1251"))
    assert load("t.csv", "цена", encoding="cp1251").known["names"] == ["вес"]
    with pytest.raises(sk.InvalidProblem, match="no column"):
        load("t.csv", "цена")
    assert "--encoding" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["θ", "−", "é€", "温度", "coding: cp1252 é"])
def test_unicode_is_never_taken_for_a_code_page(name, encoding):
    assert load(write(f"{name},y\n1.5,2\n3,4\n".encode(encoding)), "y").known["names"] == [name]


def test_an_encoding_that_shows_only_past_the_sample_is_asked_for(monkeypatch):
    monkeypatch.setattr(decoding, "_SAMPLE", 100)
    write(("a;b\n" + "1;2\n" * 9000 + "1\xa0234;2\n").encode("cp1252"))
    with pytest.raises(sk.InvalidProblem, match="--encoding cp1252"):
        sk.read_array("t.csv")
    assert sk.read_array("t.csv", Dialect(encoding="cp1252"))[-1, 0] == 1234


def test_a_workbook_reads_like_its_csv():
    data = [[], ["A title"], [], *([None, *row] for row in [HEADER, *ROWS])]
    assert_is_the_clean_table(load(workbook(Notes=[["Read me"]], Data=data)))


def test_two_sheets_of_data_are_listed_until_one_is_named():
    workbook(First=[HEADER, *ROWS], Second=[HEADER, *ROWS[:4]])
    with pytest.raises(sk.InvalidProblem, match=r"First \(7, 6\), Second \(5, 6\)"):
        load("t.xlsx")
    assert_is_the_clean_table(load("t.xlsx:first"))
    assert sk.read_array("t.xlsx:Second:age").ravel().tolist() == [34, 51, 47, 29]


def test_a_spreadsheet_error_is_not_a_missing_target():
    workbook(Data=[["Title"], HEADER, *ROWS[:5], [*ROWS[5][:5], "#DIV/0!"]])
    with pytest.raises(sk.InvalidProblem, match=r"row 8, column 'blood pressure': '#DIV/0!'"):
        load("t.xlsx")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,2,3\n4,5,6\n", [[1.5, 2, 3], [4, 5, 6]]),
        ("\ufeff1.5,2,3\n4,5,6\n", [[1.5, 2, 3], [4, 5, 6]]),
        ("  1.5e+00   2\n -4.0e-01   5\n", [[1.5, 2], [-0.4, 5]]),
        ("1,5;2\n4;5,25\n", [[1.5, 2], [4, 5.25]]),
        ("1,5 2\n4 5,25\n", [[1.5, 2], [4, 5.25]]),
        ("% made in\n% the lab\n%\n1.0D+00 2 3\n3 4 5\n", [[1, 2, 3], [3, 4, 5]]),
        ("A title of words\na b\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("f,a\nmax,1\nmean,2\nmax,3\nmean,4\n", [[0, 1], [1, 2], [0, 3], [1, 4]]),
        ("1 2 3\n", [[1, 2, 3]]),
        ("1 2\t3\n4 5\t6\n", [[1, 2, 3], [4, 5, 6]]),
        ("sep=,\ny\n1.5\n2\n", [[1.5], [2]]),
        ("my value\n1,5\n2\n", [[1.5], [2]]),
        ("Title\n\nvalue\n1\n2\n", [[1], [2]]),
        ("a,b\n1,5\n2,6\n", [[1, 5], [2, 6]]),
        ("# a b\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5\n", [[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]]),
        ("0,1,2\n1,0,2\n2,2,0\n", [[0, 1, 2], [1, 0, 2], [2, 2, 0]]),
        (",0,1\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]]),
        (",0\n0,5.5\n1,7\n", [[5.5], [7]]),
        ("400,410,420,430,fat\n1,2,3,4,5\n6,7,8,9,1\n", [[1, 2, 3, 4, 5], [6, 7, 8, 9, 1]]),
        ("(1+2j) (3-1e-1j)\n1-2i 4\n", [[1 + 2j, 3 - 0.1j], [1 - 2j, 4]]),
        ("a,b\nTRUE,1\nfalse,2\n\nTrue,3\n", [[1, 1], [0, 2], [1, 3]]),
        ("x\n0.000000000000000000012345\n", [[1.2345e-20]]),
    ],
)
def test_matrices_with_and_without_a_header(text, expected):
    np.testing.assert_array_equal(sk.read_array(write(text)), expected)


@pytest.mark.parametrize(
    ("text", "message", "settled", "expected"),
    [
        ("a;b\n1,234;5\n2,345;6\n", "--decimal", {"decimal": ","}, [[1.234, 5], [2.345, 6]]),
        ("a;b\n1.234;5\n2.345;6\n", "--decimal", {"decimal": ","}, [[1234, 5], [2345, 6]]),
        ('a,b\n"1,234",5\n7,6\n', "--decimal", {"decimal": "."}, [[1234, 5], [7, 6]]),
        ("1,5\n2,25\n", "--delimiter", {"delimiter": ","}, [[1, 5], [2, 25]]),
        ("1,5\n2,25\n", "--decimal", {"decimal": ","}, [[1.5], [2.25]]),
        ("a,b\nkg,cm\n1,2\n3,4\n", "--header 1", {"header": 1}, [[1, 2], [3, 4]]),
        ("401,402,403\n1,2,3\n3,4,5\n", "--header 1", {"header": 1}, [[1, 2, 3], [3, 4, 5]]),
        ("A long title\n1 2\n3 4\n", "--header 0", {"header": 0}, [[1, 2], [3, 4]]),
        ("9,b,2\n1,2,3\n3,4,5\n", "--header 1", {"header": 1}, [[1, 2, 3], [3, 4, 5]]),
    ],
)
def test_a_file_that_reads_two_ways_names_the_option(text, message, settled, expected):
    with pytest.raises(sk.InvalidProblem, match=message):
        sk.read_array(write(text))
    np.testing.assert_array_equal(sk.read_array("t.csv", Dialect(**settled)), expected)


def test_what_appears_only_far_down_the_file():
    whole = "a;b\n" + "1;2\n" * 300_000
    assert sk.read_array(write(whole + "  \n1.234; 2,5\n"))[-1].tolist() == [1234, 2.5]
    assert sk.read_array(write((whole + "1\xa0234;2\n").encode("cp1252")))[-1, 0] == 1234
    with pytest.raises(sk.InvalidProblem, match="row 300002, column 'b': 'two' is not a number"):
        sk.read_array(write(whole + "1;two\n"))
    with pytest.raises(sk.InvalidProblem, match="row 300004: 3 cells"):
        sk.read_array(write("Title\n\n" + whole + "1;2;3\n"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.75", "inf", "row 4, column 'dose': the number is infinite"),
        ("2.75", "high", "row 4, column 'dose': 'high' is not a number"),
        ("1.25", "high", "row 2, column 'dose': 'high' is not a number"),
        ("2.75", '"2,75"', "row 4, column 'dose': '2,75' is not a number. The decimal mark"),
        ("2.75", "2,75", "row 4: 7 cells, but the table has 6 columns"),
        ("987.5", "lost", "row 5, column 'blood pressure': 'lost' is not a number"),
        ("p6", '"p6', "row 7: a quote is never closed"),
        ("age", "blood pressure", "2 columns called"),
        ("blood pressure", "blood presure", "Did you mean 'blood presure'"),
    ],
)
def test_a_bad_cell_is_named(old, new, message):
    with pytest.raises(sk.InvalidProblem, match=re.escape(message)):
        load(write(CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\n5kg,1\n6kg,2\n7g,3\n8kg,1\n", "row 4, column 'a': '7g' has the unit 'g', but"),
        ("1,2,3\nNaN,NaN,NaN\n4,5,6\n", "row 2, column 'x0': the value is missing"),
        ("a\n1\n\nNA\n2\n", "row 4, column 'a': the value is missing"),
        ("a,b\n" + "1.5,1\n2.5,1\n" + "n.d.,2\n" * 9, "row 4, column 'a': 'n.d.' is not a"),
        (bytes(range(256)), "is not text"),
    ],
)
def test_files_with_nothing_usable(text, message):
    with pytest.raises(sk.InvalidProblem, match=re.escape(message)):
        sk.read_array(write(text))


def test_stderr_says_what_was_left_out_or_recoded(solved):
    write("Title\n" + CLEAN + "p7,1,,2000,Rome,\n")
    said = solved("t.csv", "--target", "blood pressure", "-k", 1)["err"]
    assert "skipped 1 row (1) above the data" in said
    assert "left out 1 row with no value for blood pressure" in said
    assert "labels, not features: name" in said
    assert "site (Köln, Paris against Bonn)" in said


def test_an_empty_column_is_reported_unless_it_is_a_margin(caplog):
    assert sk.read_array(write(",1.5,,2,\n,3,,1,\n,5,,6,\n")).shape == (3, 2)
    assert "left out as empty: x2." in caplog.text


def test_diagnose_reads_a_table_as_solve_does(cli):
    write("a;b;site;y\n1,234;5;here;\n2,345;6;there;1\n3;1;here;2\n")
    done = cli("diagnose", "t.csv", "--target", "y", "--exclude", "site", "--decimal", ",")
    assert done.code == 0, done.err
    assert "3 by 2" in done.out


def test_a_column_given_as_the_second_file_is_pointed_to_target(refused):
    assert "--target 'blood pressure'" in refused(write(CLEAN), "blood pressure")


def test_padding_does_not_split_a_group():
    write("a,b,c,y\n1,2,3,4\n2,5,1,0.5\n")
    write("left\nleft \nright\n", "groups.txt")
    groups = load_dataset(Request(file="t.csv", groups="groups.txt")).known["groups"]
    assert groups.tolist() == ["left", "left", "right"]


def test_columns_are_chosen_dropped_and_declared_factors():
    write("id,batch,price index,y\n1,10,7,1.5\n2,9,3,2.5\n3,10,5,1\n4,100,4,0\n")

    def names(**options):
        return load_dataset(Request(file="t.csv", **options)).known["names"]

    assert names() == ["batch", "price index"]
    assert names(factor=["batch"]) == ["batch10", "batch100", "price index"]
    assert names(exclude=["price*"]) == ["batch"]
    assert names(features=["id,batch"]) == ["id", "batch"]


@given(st.floats(-1e15, 1e15), st.sampled_from(["", ",.3f", ".6e"]))
def test_numbers_survive_either_convention(number, style):
    text = format(number, style)
    assert to_number(text, ".") == float(text.replace(",", ""))
    assert to_number(text.translate(str.maketrans(".,", ",.")), ",") == to_number(text, ".")
