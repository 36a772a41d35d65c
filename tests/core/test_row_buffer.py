from hometown.arrays import Ragged
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import tokenise


def plain(rows):
    return [
        (c.values.dtype, c.to_bytes()) if isinstance(c, Ragged) else (c.dtype, c.tolist())
        for c in rows.columns()
    ]


def test_the_parts_come_back_as_one(model, posts):
    rows, buffer = tokenise(posts.head(500), model.gazetteer), RowBuffer()
    assert buffer.rows() is None
    for start, stop in [(0, 0), (0, 1), (1, 300), (300, 500), (500, 500)]:
        buffer.append(rows.slice(start, stop))
    assert plain(buffer.rows()) == plain(rows)
