"""The form in which posts are saved changes neither the model nor its answers."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hometown
from hometown.api.sources import Reader
from hometown.core.rows import tokenise
from hometown.core.usernames import UsernameFinder
from hometown.text.hashing import account_keys
from tests.inputs.samples import (
    AUSTIN_BOX,
    as_json,
    frame,
    jetstream,
    place,
    row,
    rows_of,
    status,
    tweet,
    write,
)

CASES = Path(__file__).parent / "cases"
LABELS = CASES / "ids_and_named_mentions_labels.csv"
NAMED = CASES / "ids_and_named_mentions.csv"
TWITTER_TIME = "%a %b %d %T +0000 %Y"


def saved_every_way(records, folder):
    lines = write(folder / "a.jsonl", b"\n".join(as_json(*records)))
    flat = pd.json_normalize(records)
    flat.to_csv(folder / "flat.csv")
    pd.DataFrame(records).to_csv(folder / "printed.csv", index=False)
    pl.read_ndjson(lines, infer_schema_length=None).write_parquet(folder / "a.parquet")
    return [
        lines,
        folder / "flat.csv",
        folder / "printed.csv",
        folder / "a.parquet",
        flat,
        pd.DataFrame(records),
    ]


@pytest.mark.parametrize(
    "records",
    [
        [
            tweet(lang="en", coordinates={"type": "Point", "coordinates": [-97.5, 30.5]}),
            tweet(place=place(*AUSTIN_BOX), text='a "b",\nc'),
            tweet(retweeted_status=tweet(), extended_tweet={"full_text": "all of it"}),
        ],
        [
            status(),
            status(visibility="direct"),
            status(content="", reblog=status(account={"id": "9"})),
        ],
        [
            jetstream(text="hi", langs=["pt-BR"], reply={"parent": {"uri": "at://b/c/d"}}),
            jetstream(operation="delete"),
        ],
    ],
    ids=["twitter", "mastodon", "bluesky"],
)
def test_a_platforms_posts_are_the_same_flattened_printed_or_in_parquet(tmp_path, records):
    first, *others = map(rows_of, saved_every_way(records, tmp_path))
    assert first
    assert others == [first] * 5


def test_tweets_as_json_flattened_csv_and_parquet_give_one_model_and_the_same_answers(tmp_path):
    records = [
        tweet(
            id_str=post["id"],
            created_at=datetime.fromtimestamp(post["time_ms"] / 1000, UTC).strftime(TWITTER_TIME),
            text=post["text"],
            user={"id_str": post["user_id"], "screen_name": post["username"]},
            entities={
                "user_mentions": [{"id_str": str(1000 + int(n[1:]))} for n in post["mentions"]]
            },
        )
        for post in rows_of(NAMED)
    ]
    lines, flat, _, parquet, *_ = saved_every_way(records, tmp_path)
    # The last has ids for authors and only names for mentions, as twarc-csv writes them.
    forms = lines, flat, parquet, NAMED
    models = [hometown.fit(labels=LABELS, posts=posts) for posts in forms]
    assert len({model.version for model in models}) == 1
    labels = pl.read_csv(LABELS, schema_overrides={"user_id": pl.String})
    hidden = labels.gather_every(7)
    known = hometown.fit(labels=labels.join(hidden, "user_id", "anti"), posts=NAMED)
    answers = hometown.infer(known, NAMED, users=hidden["user_id"])
    assert ((answers["latitude"] - hidden["lat"]).abs() < 1).fill_null(False).mean() > 0.9
    first, *others = (hometown.infer(models[0], posts) for posts in forms)
    assert all(answers.equals(first) for answers in others)

    # The stream takes its tokens as `infer` does, from the model.
    by_name, by_id = (frame(row(user_id="new", text=f"@{to}")) for to in ("N3", "1003"))
    answer = hometown.infer(models[0], by_name)
    assert answer["source"].to_list() == ["ties"]
    assert answer.equals(hometown.infer(models[0], by_id))


def test_a_username_is_its_newest_users_and_never_hides_an_id(model):
    finder = UsernameFinder()
    finder.observe(
        frame(row(user_id="2", username="Ann", time_ms=9), row(user_id="3", username="2"))
    )
    finder.observe(frame(row(user_id="1", username="ann", time_ms=5)))
    rows = finder.usernames().link(
        tokenise(frame(row(mentions=["ANN", "2", "cy"])), model.gazetteer)
    )
    assert np.array_equal(rows.mentions.values, account_keys(pl.Series(["2", "2", "cy"])))


def test_follows_among_the_posts_are_edges(tmp_path):
    events = [jetstream("app.bsky.graph.follow", subject="did:plc:b"), jetstream(text="hi")]
    reader = Reader()
    assert [
        len(posts) for posts in reader.posts(write(tmp_path / "a.json", json.dumps(events)))
    ] == [1]
    assert pl.concat(reader.edges(None)).rows() == [("did:plc:a", "did:plc:b")]
