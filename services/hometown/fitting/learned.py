"""The default tables, and the weights within them, from folds that stay apart at every stage."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core.evidence import FOUND, TALLIES, UNITS_PER_NAT, Channel, VectorTable
from hometown.fitting.study import NOBODY, Study
from hometown.fitting.tables import Tables
from hometown.fitting.tie_signals import USUAL_ACCOUNT_MIX, USUAL_TIE_MIX, Spread
from hometown.fitting.trials import Trial, Trials, fit_fusion
from hometown.fitting.usage import Posts, count_matrix
from hometown.fitting.word_vectors import WordLearner
from hometown.methods.area import OUTSIDE, Area
from hometown.methods.diffusion import THREADS, fits_densely
from hometown.methods.fusion import damping
from hometown.methods.graph import Places
from hometown.methods.softmax import fit_weights, softmax
from hometown.methods.ties import Ties

_NODES_AT_ONCE = 1000
_AWAY_SHARE, _GEOTAG_REACH_KM = 0.2, 30.0
"""How often a geotagged post is made away from home, and how far home reaches."""


def learn_tables(study: Study, on_step: Callable[[str], None]) -> Tables:
    network, area, graph = study.network, study.area, study.network.graph
    truth = study.regions[study.held_out]

    on_step("Weighing words")
    spreads_words = study.rows is not None and graph.kinds.nnz and fits_densely(graph, len(area))
    writers = np.count_nonzero(graph.is_user) if spreads_words else len(study.towns)
    posts = Posts.of(study.rows, network.user_keys[:writers], study.parameters.timing)
    words = posts.words()
    learner = WordLearner(study, words)
    findings = [learner.study(fold) for fold in study.folds]
    word_mix = learner.fit_mix(findings)
    word_tables = [learner.table(found, word_mix) for found in findings]
    del findings

    def word_scores(table: VectorTable) -> Array | None:
        if not spreads_words:
            return None
        counts = learner.counts
        gain = damping(Channel.SL_WORDS, counts.sum(1)) / UNITS_PER_NAT
        scores: Array = counts[:, table.rows >= 0] @ table.vectors.astype(np.float32)
        scores *= gain[:, None]
        scores -= (scores @ area.prior)[:, None]
        return scores

    on_step("Following ties for held-out users")
    held_posts = posts.take(study.held_out)
    few_posts = held_posts.few()
    mentions = [held_posts.mentions(), few_posts.mentions()]
    few_words = few_posts.words()
    archived, new, few = Trial.blank(study), Trial.blank(study), Trial.blank(study)
    seen, unseen, sums = [], [], []
    for fold, table in zip(study.folds, word_tables, strict=True):
        for trial, its_words in ((archived, words), (new, words), (few, few_words)):
            trial.add_words(fold, its_words, table)
        scores = word_scores(table)
        spread = Spread(study, graph, fold, scores)
        seen.append(spread.of_users(fold))
        if len(mentions[0].values):
            spread = Spread(study, graph.without_mentions_by(fold), fold, scores)
        unseen.append(spread.of_users(fold))
        sums.append([_mention_sums(study, spread, each.take(fold)) for each in mentions])
    del word_tables

    by_words = archived.evidence[:, Channel.SL_WORDS]
    by_words = by_words[:, :-TALLIES] * damping(Channel.SL_WORDS, by_words[:, FOUND, None])
    by_words = by_words[None] / np.float32(UNITS_PER_NAT)
    signals = np.concatenate([each for each, _ in seen], axis=1)
    tie_mix = fit_weights(
        np.concatenate([signals, by_words]), truth, area.log_prior, (*USUAL_TIE_MIX, 1.0), 4.0
    )[:-1].astype(np.float32)

    def ties_of(signals: Array, towns: Places) -> Ties:
        scores = np.tensordot(tie_mix, signals, 1)
        return Ties(_bytes(scores), *spread.anchors(towns, softmax(scores + area.log_prior)))

    for fold, as_seen, as_unseen in zip(study.folds, seen, unseen, strict=True):
        archived.ties.put(fold, ties_of(*as_seen))
        for trial in (new, few):
            trial.ties.put(fold, ties_of(*as_unseen))
    for view, trial in enumerate((new, few)):
        summed = np.concatenate([each[view][0] for each in sums], axis=1)
        found = np.concatenate([each[view][1] for each in sums])
        if trial is new:
            damped = summed * damping(Channel.MENTIONS, found[:, None])
            by_ties = new.ties.vectors[None] / np.float32(UNITS_PER_NAT)
            usual = (*USUAL_ACCOUNT_MIX, 1.0, 1.0)
            joint = np.concatenate([damped, by_words, by_ties])
            account_mix = fit_weights(joint, truth, area.log_prior, usual, 4.0)[:-2]
            account_mix = account_mix.astype(np.float32)
        trial.evidence[:, Channel.MENTIONS, :-TALLIES] = (
            np.tensordot(account_mix, summed, 1) * UNITS_PER_NAT
        )
        trial.evidence[:, Channel.MENTIONS, FOUND] = found
    trials = Trials(archived, new, (few, Trial.blank(study, archived.ties)))
    fusion = fit_fusion(study, trials)

    on_step("Following ties for everyone")
    word_table = learner.table(learner.study(NOBODY), word_mix)
    spread = Spread(study, graph, NOBODY, word_scores(word_table))
    stand_ins = graph.stand_ins()
    is_own = (stand_ins == np.arange(len(graph))) & (graph.degrees > 0)
    is_own[: len(study.towns)] = True
    nodes = np.flatnonzero(is_own)
    ties = Ties.none(len(nodes), len(area))
    vectors = np.zeros((len(nodes), len(area)), np.int8)

    def fill(rows: Array) -> None:
        ties.put(rows, ties_of(*spread.of_users(nodes[rows])))
        vectors[rows] = _bytes(np.tensordot(account_mix, spread.of_accounts(nodes[rows]), 1))

    with ThreadPoolExecutor(THREADS) as threads:
        list(
            threads.map(
                fill, np.array_split(np.arange(len(nodes)), len(nodes) // _NODES_AT_ONCE + 1)
            )
        )
    rows = np.where(is_own, np.cumsum(is_own) - 1, -1).astype(np.int32)[stand_ins]
    account_rows = rows[network.account_nodes]
    tells = np.append(vectors.any(1), False)[account_rows]
    accounts = VectorTable(network.account_keys[tells], account_rows[tells], vectors)
    return Tables(word_table, accounts, _geotag_table(study), ties, rows, fusion, trials)


def _mention_sums(study: Study, spread: Spread, mentions: Ragged) -> tuple[Array, Array]:
    """For each user, the summed signals of the accounts mentioned, and how many said anything."""
    nodes, columns = np.unique(
        study.network.nodes_of_accounts(mentions.values), return_inverse=True
    )
    counts = count_matrix(mentions, columns.astype(np.int32), len(nodes)).tocsc()
    sums = np.zeros((len(USUAL_ACCOUNT_MIX), len(mentions), len(study.area)), np.float32)
    found = np.zeros(len(mentions), np.float32)
    known = np.flatnonzero(nodes >= 0)
    for block in np.array_split(known, len(known) // _NODES_AT_ONCE + 1):
        signals, part = spread.of_accounts(nodes[block]), counts[:, block]
        found += part @ signals.any((0, 2)).astype(np.float32)
        for total, signal in zip(sums, signals, strict=True):
            total += part @ signal
    return sums, found


def _bytes(nats: Array) -> Array:
    """Scores as int8. Adding a constant to a row changes no belief, so the peak always fits."""
    units = nats * UNITS_PER_NAT
    units -= np.maximum(units.max(1, keepdims=True) - 127, 0)
    rounded: Array = np.rint(np.maximum(units, -127)).astype(np.int8)
    return rounded


def _geotag_table(study: Study) -> VectorTable:
    """Not learned: labels often come from geotags, which would then seem never to be wrong."""
    area: Area = study.area
    blur, pooled = area.blur(_GEOTAG_REACH_KM)
    ratios = _AWAY_SHARE + (1 - _AWAY_SHARE) * blur / pooled[:, None]
    vectors = np.rint(np.log(ratios / _AWAY_SHARE) * UNITS_PER_NAT).astype(np.int16)
    inside = area.town_regions != OUTSIDE
    rows = area.town_regions[inside].astype(np.int32)
    return VectorTable(study.gazetteer.ids[inside].astype(np.uint32), rows, vectors)
