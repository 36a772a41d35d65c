"""`hometown preview`."""

import json

from tests.inputs.samples import write

CSV = (
    "Author ID,created_at,body,where_geo,city\n" + "7,2024-03-31 20:05+02:00,Tacos,1 2,Austin\n" * 3
)


def test_it_prints_posts_and_names_the_columns_used_and_unused(hometown, tmp_path):
    write(tmp_path / "a.csv", CSV)
    code, output = hometown("preview a.csv --limit 2")
    *posts, columns = output.splitlines()
    post = {"user_id": "7", "timestamp": "2024-03-31T18:05:00.000Z", "text": "Tacos"}
    assert (code, list(map(json.loads, posts))) == (0, [post] * 2)
    assert columns == (
        "Columns: user_id=Author ID, timestamp=created_at, text=body. "
        "Not used: where_geo, city (see --column)."
    )
    _, output = hometown("preview a.csv --column position=where_geo --column profile_location=city")
    assert json.loads(output.splitlines()[0]) == post | {
        "latitude": 1,
        "longitude": 2,
        "profile_location": "Austin",
    }
    assert "Not used" not in output


def test_it_refuses_a_column_that_matches_nothing(hometown, tmp_path):
    write(tmp_path / "a.csv", CSV)
    assert hometown("preview a.csv --column lang=tongue") == (
        3,
        "hometown: --column lang=tongue: no post has tongue.\n",
    )
