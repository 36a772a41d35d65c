"""Labels, edges and lists of users."""

from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.errors import InputError
from hometown.inputs import delimited, files
from hometown.inputs.report import ReadReport
from hometown.inputs.tables import (
    read_edges,
    read_labels,
    read_user_ids,
)
from tests.inputs.samples import BIG_ID, write

LABELS = [("007", 30.5, -97.25), (BIG_ID, -16.75, 179.5)]
EDGES = [("1", "007"), ("007", BIG_ID), ("1", "1"), ("1", "007")]


@pytest.mark.parametrize(
    "text",
    [
        f"user_id,latitude,longitude\n007,30.5,-97.25\n{BIG_ID},-16.75,179.5",
        f"\ufeffUser;Lat;Lng\r\n007;30,5;-97,25\r\n\r\n;;\r\n{BIG_ID};-16,75;179,5\r\n",
        f"Our homes\n\nlon\tlat\tid\tnote\n-97.25\t30.5\t007\n179.5\t-16.75\t{BIG_ID}\tx\n",
        f'"user_id", "lat", "long"\r"007", 30.5, -97.25\r\'{BIG_ID}, -16.75, 179.5\r',
        f'{{"user_id":"007","lat":30.5,"lon":-97.25}}\n{{"id":{BIG_ID},"lat":-16.75,"lon":179.5}}',
    ],
)
def test_labels_are_the_same_however_saved(tmp_path, text):
    assert read_labels(write(tmp_path / "labels.txt", text)).rows() == LABELS


def test_labels_that_say_nothing_or_disagree_are_left_out_and_counted(tmp_path):
    rows = ["a,0,0", "b,NaN,NaN", "c,,", "d,10,10", "d,10.1,10", "e,10,10", "e,50,50"]
    report = ReadReport()
    path = write(tmp_path / "a.csv", "\n".join(["user_id,lat,lon", *rows]))
    assert read_labels(path, report=report).rows() == [("d", 10, 10)]
    assert report.skipped == {"no_coordinates": 3, "repeated_user": 1, "conflicting_homes": 2}


def test_a_latitude_beyond_90_names_the_line_and_suggests_swapping(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 500)
    text = "Title\nuser_id,lat,lon\n" + "a,1,2\n\n" * 200 + "b,-97.25,30.5\n"
    with pytest.raises(InputError, match=r"a\.csv, line 403: latitude '-97.25' .* swapped\?"):
        read_labels(write(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("follower,followee\n", "{0},{1}\n"),
        ("Target;Source;Weight\r\n", "{1};{0};1,5\r\n"),
        ("", "{0},{1}\n"),
        ("# A graph, with 4 edges, or so\n# FromNodeId\tToNodeId\n", "{0}\t{1}\n# a\tb\tc\n"),
        ("% asym unweighted\n", "{0} {1} 1\n\n"),
        ("from to\n", "  {0}    {1}\n"),
        ('"src","dst"\n', '"{0}","{1}"\n'),
    ],
)
def test_edges_are_the_same_however_saved(tmp_path, head, line):
    path = write(tmp_path / "edges.txt", head + "".join(line.format(*edge) for edge in EDGES))
    assert pl.concat(read_edges(path)).rows() == EDGES


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(",\t |"),
    st.lists(st.sampled_from(["a", "_", "_", "\n", "\r\n", "\r", " ", '"', '"b_"', "a_b\n", "#"])),
)
def test_the_quick_splitter_agrees_with_the_csv_module(tmp_path_factory, separator, pieces):
    text = "".join(["from_to\n", *pieces]).replace("_", separator)
    path = write(tmp_path_factory.getbasetemp() / "edges.csv", text)

    def outcome():
        try:
            return [edge for batch in read_edges(path) for edge in batch.rows()]
        except InputError as error:
            return str(error)

    quick = outcome()
    with patch.object(delimited, "_split_regular", return_value=None):
        assert outcome() == quick


def test_another_table_is_not_taken_for_an_edge_list_with_no_header(tmp_path):
    with pytest.raises(InputError, match="no column for followee"):
        list(read_edges(write(tmp_path / "a.csv", "user_id,latitude,longitude\na,1,2\n")))


def test_typed_tables_give_ids_as_strings(tmp_path):
    edges = pl.DataFrame({"source": [int(BIG_ID)], "target": [7.0]})
    edges.write_parquet(tmp_path / "a.parquet")
    assert next(read_edges(tmp_path / "a.parquet")).rows() == [(BIG_ID, "7")]
    assert next(read_edges(edges)).to_dicts() == [{"follower": BIG_ID, "followee": "7"}]
    labels = pl.DataFrame({"user": [7, 8], "lat": [1, 0], "lon": [2, 0]})
    assert read_labels(labels).to_dicts() == [{"user_id": "7", "latitude": 1, "longitude": 2}]


def test_user_ids_come_once_each_in_order(tmp_path):
    path = write(tmp_path / "a.csv", "user_id\nb c\n007\n\nb c\n7\n")
    assert read_user_ids(path).to_list() == ["b c", "007", "7"]
    assert read_user_ids(write(path, "name,user_id\n")).to_list() == []
    with pytest.raises(InputError, match="no column for user_id"):
        read_user_ids(write(path, "ann\nbob\n"))


def test_a_spreadsheets_totals_row_is_no_edge(tmp_path):
    (path := tmp_path / "edges.csv").write_text("follower,followee\ntotal,2\n3,4\nTotal,6\n")
    assert pl.concat(read_edges(path)).rows() == [("total", "2"), ("3", "4")]
