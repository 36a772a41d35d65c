"""What `fit` promises, on generated data."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from hometown.errors import InputError
from hometown.fitting.fit import fit_model
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.parameters import DEFAULT, THESIS
from hometown.synthetic.world import START_MS, World
from hometown.text.hashing import account_keys, user_keys
from hometown.text.tokens import word_hashes
from tests.support.fits import CITIES, answers_for, is_right, labels_of, posts_of, rows_of


@pytest.fixture(scope="module")
def town():
    return World(3000, seed=3, labelled_share=0.4)


@pytest.fixture(scope="module")
def sparse_posts(town):
    """So few that many users stay in doubt, where a wrong confidence shows."""
    return pl.concat(town.posts(9000, posts_per_second=0.02, events=[]))


@pytest.fixture(scope="module")
def doubtful(town, sparse_posts):
    return fit_model(town.labels, rows_of(sparse_posts), None)


def scored(model, town, posts):
    """The answers for the unlabelled users who have one, with a column `right`."""
    homes = town.homes.join(town.labels, "user_id", "anti")
    answers = answers_for(model, posts, homes["user_id"])
    return answers.with_columns(right=is_right(answers, homes)).drop_nulls("confidence")


def test_streaming_the_archive_again_does_not_inflate_confidence(town, sparse_posts, doubtful):
    rows = rows_of(sparse_posts)
    assert len(doubtful.tokens(rows)["mentions"].values) == 0 < len(rows.mentions.values)
    assert not doubtful.knows_tie(rows.user[:50], account_keys(pl.Series(["nobody"] * 50))).any()
    answers = scored(doubtful, town, sparse_posts)
    assert 0.3 < answers["right"].mean() < 0.9
    assert answers["confidence"].mean() == pytest.approx(answers["right"].mean(), abs=0.04)


def test_users_first_met_on_the_stream_are_calibrated_too(town, sparse_posts):
    is_new = sparse_posts["user_id"].str.contains("[0-2]$")
    is_new &= ~sparse_posts["user_id"].is_in(town.labels["user_id"].implode())
    model = fit_model(town.labels, rows_of(sparse_posts.filter(~is_new)), None)
    answers = scored(model, town, sparse_posts.filter(is_new)).drop_nulls("updated_at")
    assert answers["right"].mean() > model.expected.largest_region_accuracy + 0.1
    assert answers["confidence"].mean() == pytest.approx(answers["right"].mean(), abs=0.06)


def test_the_accuracy_that_fit_expects_comes_true(town, sparse_posts, doubtful):
    right = scored(doubtful, town, sparse_posts)["right"].sum()
    unlabelled = len(town.homes) - len(town.labels)
    assert right / unlabelled == pytest.approx(doubtful.expected.accuracy, abs=0.06)


def test_shuffled_labels_do_not_beat_the_largest_region(town, sparse_posts):
    shuffled = town.labels.with_columns(town.labels["user_id"].shuffle(seed=0))
    model = fit_model(shuffled, rows_of(sparse_posts), town.edges())
    largest = model.expected.largest_region_accuracy
    assert model.expected.accuracy < largest + 0.03
    answers = scored(model, town, sparse_posts)
    assert answers["right"].mean() < largest + 0.04
    assert answers["confidence"].mean() < largest + 0.05


def test_a_foreign_language_gets_no_confident_answer_even_in_a_model_of_one_city(sparse_posts):
    authors = sparse_posts["user_id"].unique().sort()[:500]
    # Unlabelled users' words, however common in the archive, are not the area's language.
    visitors = posts_of([(f"v{n}", START_MS, "huomenna sataa lunta koko päivän") for n in range(9)])
    archive = rows_of(pl.concat([sparse_posts, visitors]))
    model = fit_model(labels_of(dict.fromkeys(authors, CITIES["Miami"])), archive, None)
    everyday = sparse_posts.filter(~pl.col("text").str.contains("@"))["text"][:3]
    borrowed = " ".join(everyday[0].split()[:3])
    stream = posts_of(
        [
            *(("local", START_MS, text) for text in everyday),
            ("abroad", START_MS, "huomenna sataa lunta koko päivän eikä juna kulje ollenkaan"),
            ("abroad", START_MS, f"onneksi kotona riittää kahvia sekä pullaa {borrowed}"),
            ("abroad", START_MS, "illalla lähdetään saunaan jos naapuri ehtii hakata puita"),
            ("unknown", START_MS, "huomenna sataa lunta"),
        ]
    )
    local, abroad, unknown = answers_for(model, stream, ["local", "abroad", "unknown"])[
        "confidence"
    ]
    assert local > 0.9
    assert abroad < 0.2
    assert unknown is None


def test_a_towns_name_is_evidence_before_anyone_has_used_it(doubtful):
    table = doubtful.tables["sl_words"]
    (found,) = table.index.find(word_hashes(["Houston"]))
    peak = doubtful.region_towns[table.vectors[table.rows[found]].argmax()]
    assert doubtful.gazetteer.towns["state"][int(doubtful.gazetteer.positions([peak])[0])] == "TX"


def test_order_and_repeats_in_the_inputs_change_nothing(town, sparse_posts, doubtful):
    labels = town.labels.sample(fraction=1, shuffle=True, seed=1)
    model = fit_model(labels, rows_of(sparse_posts.reverse()), None)
    assert model.version == doubtful.version


def test_audited_users_teach_nothing_and_place_no_post(town, sparse_posts, doubtful):
    keys = user_keys(town.labels["user_id"])
    audited = doubtful.is_audited(keys)
    assert audited.sum() == len(keys) // 50
    assert (doubtful.home_towns(keys) != NO_TOWN).all()
    rows = rows_of(sparse_posts)
    assert (doubtful.place(rows)[0][doubtful.is_audited(rows.user)] == -1).all()

    moved = town.labels.with_columns(latitude=pl.when(audited).then(0.0).otherwise("latitude"))
    model = fit_model(moved, rows, None)
    assert np.array_equal(model.tables["sl_words"].vectors, doubtful.tables["sl_words"].vectors)
    assert np.array_equal(model.ties.scores.vectors, doubtful.ties.scores.vectors)


def few_homes(count=40):
    points = list(CITIES.values())
    return {f"u{user}": points[user % len(points)] for user in range(count)}


@pytest.mark.parametrize("parameters", [DEFAULT, THESIS])
def test_a_forgotten_user_leaves_no_trace(parameters):
    homes = few_homes()
    posts = [(f"u{user}", START_MS, f"hello @u{(user + 5) % 50}") for user in range(50)]
    edges = [(f"u{user}", f"u{user + 5}") for user in range(40)]

    def fitted(homes, posts, edges, **options):
        frame = pl.DataFrame(edges, ["follower", "followee"], orient="row")
        return fit_model(labels_of(homes), rows_of(posts_of(posts)), [frame], parameters, **options)

    never_there = fitted(homes, [*posts, ("u3", START_MS, "goodbye")], edges)
    forgotten = fitted(
        {**homes, "Gone": CITIES["Miami"]},
        [*posts, ("u3", START_MS, "goodbye @GONE"), ("Gone", START_MS, "hello @u1")],
        [*edges, ("Gone", "u2"), ("u44", "Gone")],
        forgotten=user_keys(pl.Series(["Gone"])),
    )
    assert forgotten.version == never_there.version


def test_a_mention_finds_a_user_whatever_its_case_and_names_no_stranger():
    homes = {user.upper(): point for user, point in few_homes(200).items()}
    posts = [(f"U{user}", START_MS, f"@u{(user + 5) % 200} @stranger") for user in range(200)]
    model = fit_model(labels_of(homes), rows_of(posts_of(posts)), None)
    assert set(model.named_user_ids) == set(homes)
    answer = answers_for(model, posts_of([("new", START_MS, "@U3 @u8")]), ["new"])
    assert answer["state"].item() == "WA"


@pytest.mark.parametrize("parameters", [DEFAULT, THESIS, replace(DEFAULT, regions=1)])
@pytest.mark.parametrize("posts", [None, [], [("u1", START_MS, "")], [("x", START_MS, "hi @y")]])
def test_the_least_of_inputs_give_a_model(parameters, posts):
    rows = None if posts is None else rows_of(posts_of(posts))
    no_edges = pl.DataFrame(schema={"follower": pl.String, "followee": pl.String})
    model = fit_model(labels_of(few_homes(10)), rows, [no_edges], parameters)
    assert len(model.prior) == min(len(CITIES), parameters.regions or len(CITIES))
    assert answers_for(model, None, ["u0"])["state"].item() == "NY"


def test_the_thesis_refuses_too_few_labels_by_their_number():
    with pytest.raises(InputError, match="found 9"):
        fit_model(labels_of(few_homes(9)), None, None, THESIS)
