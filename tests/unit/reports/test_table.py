"""CSV, as spreadsheets split it."""

import csv
import io

import pytest

from heritrixpy.batch import spelling
from heritrixpy.reports.table import as_csv

FORMULAS = [
    *("=1+1", "http://h/c;=1+1;", "a;+1", "a;-1", "a;@SUM(1)", 'a;"=1+1";', "a; =1", " =1"),
    *("a\t=1", "\t=1", "a\r=1", "a\n=1", "a,=1", "a;;=1;=2", "a;\uff1d1"),
]


@pytest.mark.parametrize("text", FORMULAS)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_wherever_it_is_split(text, separator):
    ours = as_csv(["code", "url"], [[200, text], [text, 200]])
    for written in (ours, f"200,{spelling._quoted(text)}\n"):
        cells = [it for row in csv.reader(io.StringIO(written), delimiter=separator) for it in row]
        assert not [it for it in cells if it.lstrip(' "').startswith(tuple("=+-@\uff1d"))]


def test_other_cells_are_read_back_as_they_were():
    row = ["http://h/c;v=1", 'a "b", c', "", "é-1", -6, 0.5]
    written = as_csv(list("abcdef"), [row])
    assert list(csv.reader(io.StringIO(written)))[1] == list(map(str, row))
    assert '"http://h/c;v=1"' in written
