"""The table that every source of posts is read into."""

import polars as pl

POST_SCHEMA = pl.Schema(
    {
        "user_id": pl.String(),
        "time_ms": pl.Int64(),
        "text": pl.String(),
        "id": pl.String(),
        "latitude": pl.Float64(),
        "longitude": pl.Float64(),
        "profile_location": pl.String(),
        "is_repost": pl.Boolean(),
        "mentions": pl.List(pl.String()),
        "profile_bio": pl.String(),
        "lang": pl.String(),
        "username": pl.String(),
        "is_bot": pl.Boolean(),
    }
)
"""`user_id`, `time_ms`, `text` and `is_repost` are never null. Coordinates are valid or both null.

`mentions` holds the accounts that a platform lists for the post. Where it is null, they are taken
from the text. `lang` is a lower-case primary language tag, such as `pt` for `pt-BR`. `username` is
the name by which others mention the author, with no `@`. A row with a bio and no text may be a
change of profile rather than a post.
"""
