"""The default tables, and the weights within them, from folds that stay apart at every stage."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core.evidence import UNITS_PER_NAT, Channel, VectorTable
from hometown.fitting.mixing import fit_mix
from hometown.fitting.study import NOBODY, Study
from hometown.fitting.tables import Tables
from hometown.fitting.tie_signals import USUAL_ACCOUNT_MIX, Spread
from hometown.fitting.tie_tables import MentionSums, score_everyone, ties_from
from hometown.fitting.trials import Trial, Trials, fit_fusion
from hometown.fitting.usage import Posts, first_few
from hometown.fitting.word_vectors import WordLearner
from hometown.methods.area import OUTSIDE
from hometown.methods.fusion import Fusion
from hometown.methods.lmm.graph import Places
from hometown.methods.lmm.ranker import Committee, Ranker

_SMALL_GRAPH_TIES, _SMALL_GRAPH_USERS = 4_000_000, 100_000
"""Up to this size, what unlabelled users write is spread to their neighbours too."""
_WORDS_BESIDE_TIES = 0.7
_AWAY_SHARE, _GEOTAG_REACH_KM = 0.2, 30.0
"""How often a geotagged post is made away from home, and how far home reaches."""


def learn_tables(study: Study, on_step: Callable[[str], None]) -> Tables:
    on_step("Weighing words")
    learner = _Learner(study)
    on_step("Following ties for held-out users")
    trials, ranker, account_mix = learner.try_folds()
    fusion = fit_fusion(study, trials)

    on_step("Following ties for everyone")
    words = learner.word_table(NOBODY)
    spread = Spread(study, study.network.graph, NOBODY, learner.word_seeds(words))
    del learner
    ties, tie_rows, accounts = score_everyone(study, spread, ranker, account_mix)
    return Tables(words, accounts, _geotag_table(study), ties, tie_rows, fusion, trials)


class _Learner:
    def __init__(self, study: Study) -> None:
        self._study, graph = study, study.network.graph
        users = np.count_nonzero(graph.is_user)
        is_small = 0 < graph.kinds.nnz <= _SMALL_GRAPH_TIES and users <= _SMALL_GRAPH_USERS
        self._spreads_words = is_small and study.rows is not None
        writers = study.network.user_keys[: users if self._spreads_words else len(study.towns)]
        posts = Posts.of(study.rows, writers, study.parameters.timing)
        self._posts = posts.take(study.held_out)
        self._words = WordLearner(study, posts.words())
        findings = [self._words.study(fold) for fold in study.folds]
        self._word_mix = self._words.mix(findings)
        self._fold_tables = [self._words.table(found, self._word_mix) for found in findings]

    def word_table(self, hidden: Array) -> VectorTable:
        return self._words.table(self._words.study(hidden), self._word_mix)

    def word_seeds(self, table: VectorTable) -> Array | None:
        return self._words.scores(table) if self._spreads_words else None

    def try_folds(self) -> tuple[Trials, Ranker, Array]:
        """The held-out users' trials, and the ranker and mix of account signals that they teach."""
        study, area, graph = self._study, self._study.area, self._study.network.graph
        views = self._posts, self._posts.few()
        by_all, by_few = (self._trial_of_words(posts) for posts in views)
        word_scores = Fusion().scores(by_all.clues(), area) - area.log_prior
        mentions = [_mentioned_nodes(study, posts) for posts in views]
        has_mentions = len(mentions[0].values) > 0
        if not has_mentions:
            mentions = [_followees_as_mentions(study)]

        seen, unseen, fold_sums = [], [], []
        for fold, table in zip(study.folds, self._fold_tables, strict=True):
            seeds = self.word_seeds(table)
            spread = Spread(study, graph, fold, seeds)
            seen.append(spread.of_users(spread.reach(fold)))
            if has_mentions:
                del spread
                spread = Spread(study, graph.without_mentions_by(fold), fold, seeds)
                unseen.append(spread.of_users(spread.reach(fold)))
            fold_sums.append([MentionSums.of(study, spread, each.take(fold)) for each in mentions])
            del spread
        sums = [MentionSums.concat(list(view)) for view in zip(*fold_sums, strict=True)]

        signals, towns = _joined(seen)
        offset = area.log_prior + signals[0] + np.float32(_WORDS_BESIDE_TIES) * word_scores
        committee = Committee.fit(signals, study.regions[study.held_out], offset)
        ties = ties_from(
            area, signals, committee.fair_scores(signals), towns, graph.is_user[study.held_out]
        )
        archived = replace(by_all, ties=ties)
        silent = [Trial.blank(study, ties)] if by_all.evidence.any() else []
        if has_mentions:
            signals, towns = _joined(unseen)
            ties = ties_from(
                area,
                signals,
                committee.fair_scores(signals),
                towns,
                np.zeros(len(study.held_out), bool),
            )
        beside = word_scores, ties.vectors * np.float32(has_mentions / UNITS_PER_NAT)
        mix = fit_mix(
            study, Channel.MENTIONS, sums[0].signals, sums[0].found, USUAL_ACCOUNT_MIX, beside
        )

        def mentioning(trial: Trial, summed: MentionSums) -> Trial:
            return trial.with_mentions(np.tensordot(mix, summed.signals, 1), summed.found)

        few = mentioning(replace(by_few, ties=ties), sums[-1])
        if has_mentions:
            trials = Trials(
                archived, mentioning(replace(by_all, ties=ties), sums[0]), (few, *silent)
            )
        else:
            trials = Trials(archived, archived, (mentioning(by_few, sums[0]), *silent), (few,))
        return trials, Ranker.mean_of(committee.members), mix

    def _trial_of_words(self, posts: Posts) -> Trial:
        trial, words = Trial.blank(self._study), posts.words()
        for fold, table in zip(self._study.folds, self._fold_tables, strict=True):
            trial.add_words(fold, words, table)
        return trial


def _mentioned_nodes(study: Study, posts: Posts) -> Ragged:
    mentions = posts.mentions()
    return Ragged(study.network.nodes_of_accounts(mentions.values), mentions.bounds)


def _followees_as_mentions(study: Study) -> Ragged:
    """With no mention to learn from, take it that people mention a few of those they follow."""
    followees = study.network.graph.followees(study.held_out)
    shuffled = np.argsort(followees.owners + np.random.default_rng(0).random(len(followees.values)))
    return first_few(Ragged(followees.values[shuffled], followees.bounds))


def _joined(folds: list[tuple[Array, Places]]) -> tuple[Array, Places]:
    """The folds' results of `Spread.of_users` as one. The list is emptied, to make room."""
    signals, towns = zip(*folds, strict=True)
    folds.clear()
    return np.concatenate(signals, axis=1), Places.concat(towns)


def _geotag_table(study: Study) -> VectorTable:
    """Not learned: labels often come from geotags, which would then seem never to be wrong."""
    area = study.area
    blur, pooled = area.blur(_GEOTAG_REACH_KM)
    ratios = _AWAY_SHARE + (1 - _AWAY_SHARE) * blur / pooled[:, None]
    vectors = np.rint(np.log(ratios / _AWAY_SHARE) * UNITS_PER_NAT).astype(np.int16)
    inside = area.town_regions != OUTSIDE
    rows = area.town_regions[inside].astype(np.int32)
    return VectorTable(study.gazetteer.ids[inside].astype(np.uint32), rows, vectors)
