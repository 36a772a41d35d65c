"""The default tables, and the weights within them, from folds that stay apart at every stage."""

from collections.abc import Callable

import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import FOUND, TALLIES, UNITS_PER_NAT, Channel, VectorTable
from hometown.fitting.mixing import fit_mix
from hometown.fitting.study import NOBODY, Study
from hometown.fitting.tables import Tables
from hometown.fitting.tie_signals import USUAL_ACCOUNT_MIX, Spread
from hometown.fitting.tie_tables import MentionSums, score_everyone, ties_from
from hometown.fitting.trials import Trial, Trials, fit_fusion
from hometown.fitting.usage import Posts
from hometown.fitting.word_vectors import WordLearner
from hometown.methods.area import OUTSIDE
from hometown.methods.fusion import Fusion
from hometown.methods.graph import Places
from hometown.methods.ranker import Committee, Ranker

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
        archived, new, few = (Trial.blank(study) for _ in range(3))
        views = ((new, self._posts), (few, self._posts.few()))
        for trial, posts in views:
            words = posts.words()
            for fold, table in zip(study.folds, self._fold_tables, strict=True):
                trial.add_words(fold, words, table)
        archived.evidence[:] = new.evidence
        by_words = Fusion(prior=0.0).scores(archived.clues(), area)

        mentions = [posts.mentions() for _, posts in views]
        seen, unseen, sums = [], [], []
        for fold, table in zip(study.folds, self._fold_tables, strict=True):
            seeds = self.word_seeds(table)
            spread = Spread(study, graph, fold, seeds)
            seen.append(spread.of_users(spread.reach(fold)))
            if len(mentions[0].values):
                del spread
                spread = Spread(study, graph.without_mentions_by(fold), fold, seeds)
                unseen.append(spread.of_users(spread.reach(fold)))
            sums.append([MentionSums.of(study, spread, each.take(fold)) for each in mentions])
            del spread

        signals, towns = _joined(seen)
        offset = area.log_prior + signals[0] + np.float32(_WORDS_BESIDE_TIES) * by_words
        committee = Committee.fit(signals, study.regions[study.held_out], offset)
        ties = ties_from(area, signals, committee.fair_scores(signals), towns)
        archived.ties.put(study.held_out, ties)
        if unseen:
            signals, towns = _joined(unseen)
            ties = ties_from(area, signals, committee.fair_scores(signals), towns)

        all_sums, few_sums = (MentionSums.concat(list(view)) for view in zip(*sums, strict=True))
        beside = by_words, ties.vectors / np.float32(UNITS_PER_NAT)
        mix = fit_mix(
            study, Channel.MENTIONS, all_sums.signals, all_sums.found, USUAL_ACCOUNT_MIX, beside
        )
        for trial, summed in ((new, all_sums), (few, few_sums)):
            trial.ties.put(study.held_out, ties)
            channel = trial.evidence[:, Channel.MENTIONS]
            channel[:, :-TALLIES] = np.tensordot(mix, summed.signals, 1) * UNITS_PER_NAT
            channel[:, FOUND] = summed.found
        silent = Trial.blank(study, archived.ties)
        return Trials(archived, new, (few, silent)), Ranker.mean_of(committee.members), mix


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
