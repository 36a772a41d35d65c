"""Archives, workbooks, encodings, and files that are cut off or too long."""

import gzip
import io
import json
import tarfile
import tracemalloc
import zipfile
from datetime import datetime

import fastavro
import pytest
import xlsxwriter

from hometown.core import limits
from hometown.errors import InputError, SettingsError
from hometown.inputs import files
from hometown.inputs.report import ReadReport
from hometown.inputs.tables import read_labels
from tests.inputs.samples import WHEN, WHEN_MS, as_json, avro_schema, post, row, rows_of, write

LINE = as_json(post())[0] + b"\n"
HEADER = "user_id,timestamp,text\n"


def read(path, **options):
    report = ReadReport()
    return rows_of(path, report=report, **options), " ".join(report.losses())


def test_archives_are_read_member_by_member(tmp_path):
    members = {"a/1.jsonl.gz": gzip.compress(LINE), "2.csv": f"{HEADER}u1,{WHEN},hello".encode()}
    members |= {"README.txt": b"About", "__MACOSX/._2.csv": b"\0"}
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped,
        tarfile.open(tmp_path / "a.tgz", "w:gz") as tar,
    ):
        for name, data in members.items():
            zipped.writestr(name, data)
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    expected = [row()] * 2, "Skipped 1: file of unknown type."
    assert read(tmp_path / "a.zip") == read(tmp_path / "a.tgz") == expected
    assert len(rows_of(tmp_path)) == 4


def test_every_sheet_of_a_workbook_that_has_the_columns_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        book.add_worksheet("About").write(0, 0, "Our posts")
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            sheet.write(0, 0, "Posts of April")
            sheet.write_row(2, 0, ["User ID", "Date", "Text", "Lat", "Lon"])
            sheet.write_row(3, 0, [1001, datetime(2022, 4, 1, 23, 53, 21), 'a, "b"\nc', 30.5, -97])
    expected = row(user_id="1001", text='a, "b"\nc', latitude=30.5, longitude=-97)
    assert read(tmp_path / "a.xlsx") == ([expected] * 2, "Skipped 1: sheet without the columns.")
    assert read_labels(tmp_path / "a.xlsx").rows() == [("1001", 30.5, -97)]


def test_an_encoding_and_a_time_format_can_be_named(tmp_path):
    path = write(tmp_path / "a.csv", f"{HEADER}u1,4/1/22 23:53:21,café\n".encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        rows_of(path)
    with pytest.raises(InputError, match="--time-format"):
        rows_of(path, encoding="cp1252")
    assert rows_of(path, encoding="cp1252", time_format="%m/%d/%y %T") == [row(text="café")]
    for wrong in ({"encoding": "zip"}, {"encoding": "latin-99"}, {"time_format": "%H"}):
        with pytest.raises(SettingsError):
            rows_of(path, **wrong)


@pytest.mark.parametrize("telling_row", [0, 50, 100])
def test_which_number_is_the_day_is_settled_once_a_file(tmp_path, monkeypatch, telling_row):
    monkeypatch.setattr(files, "BLOCK_BYTES", 500)
    lines = ["u,1/4/2022 23:53:21,a\n"] * 100
    lines.insert(telling_row, "v,13/4/2022 23:53:21,a\n")
    rows = rows_of(write(tmp_path / "a.csv", HEADER + "".join(lines)))
    assert [each["time_ms"] for each in rows if each["user_id"] == "u"] == [WHEN_MS] * 100


def avro_file():
    stream = io.BytesIO()
    fastavro.writer(stream, avro_schema(), [post(timestamp=WHEN_MS)] * 4, sync_interval=1)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", (LINE * 4)[:-9]),
        ("a.json", json.dumps([post()] * 4)[:-9]),
        ("b.json", json.dumps([post()] * 4, indent=1)[:-9]),
        ("a.csv", HEADER + f"u1,{WHEN},hello\n" * 3 + "u1,2022-"),
        ("b.csv", HEADER + f"u1,{WHEN},hello\n" * 3 + f'u1,{WHEN},"hel'),
        ("a.jsonl.gz", gzip.compress(LINE * 4, 0)[:-20]),
        ("a.avro", avro_file()[:-20]),
    ],
    ids=lambda case: case if isinstance(case, str) and len(case) < 12 else "",
)
def test_a_cut_file_gives_the_posts_before_the_cut_and_says_so(tmp_path, name, content):
    rows, losses = read(write(tmp_path / name, content))
    assert rows == [row()] * 3
    assert "cut off" in losses


@pytest.mark.parametrize("start", [LINE, LINE[:-4], HEADER.encode()])
def test_a_line_past_the_limit_is_refused_without_being_read_whole(tmp_path, monkeypatch, start):
    monkeypatch.setattr(limits, "LINE_BYTES", 1 << 20)
    path = write(tmp_path / "a.gz", gzip.compress(start) + gzip.compress(b"a" * (1 << 20)) * 400)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="a line is over 1 MiB"):
            rows_of(path)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_posts_whose_positions_only_make_sense_swapped_are_refused(tmp_path):
    lines = as_json(*[post(lat=-74.01, lon=40.71), post(lat=-71.06, lon=42.36)] * 5)
    with pytest.raises(InputError, match="swapped"):
        rows_of(write(tmp_path / "a.jsonl", b"\n".join(lines)))
