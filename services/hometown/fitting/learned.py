"""The default tables, and the weights within them, from folds that stay apart at every stage."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.channels import Channel
from hometown.channels.mentions import MENTIONS
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import FOUND, TALLIES, UNITS_PER_NAT, VectorTable
from hometown.estimators.learned import LearnedEstimator, default_gains
from hometown.estimators.protocol import Features
from hometown.fitting.trials import Fitted, Trials, add_tokens, blank_trial, fit_gains
from hometown.methods.archive import Posts, first_few
from hometown.methods.lmm.graph import Places
from hometown.methods.lmm.ranker import Ensemble, Ranker
from hometown.methods.lmm.scores import MentionSums, score_everyone, ties_from
from hometown.methods.lmm.signals import DEFAULT_ACCOUNT_MIX, Spread
from hometown.methods.lmm.ties import Ties
from hometown.methods.olim.sl_words import WordLearner
from hometown.methods.olim.words import WordSettings
from hometown.methods.training import NOBODY, TrainingSet
from hometown.model.parameters import Parameters

_SMALL_GRAPH_TIES, _SMALL_GRAPH_USERS = 4_000_000, 100_000
"""Up to this size, what unlabelled users write is spread to their neighbours too."""
_WORDS_BESIDE_TIES = np.float32(0.7)
"""Set by hand on the data sets of docs/accuracy.md."""


def fit_learned(
    training: TrainingSet,
    channels: tuple[Channel, ...],
    parameters: Parameters,
    on_step: Callable[[str], None],
) -> Fitted:
    on_step("Weighing words")
    learner = _Learner(training, channels, parameters.words)
    on_step("Following ties for held-out users")
    trials, ranker, account_mix = learner.try_folds()
    estimator = fit_gains(training, trials)

    on_step("Following ties for everyone")
    words = learner.word_table()
    spread = Spread(training, training.network.graph, NOBODY, learner.word_seeds(words))
    del learner
    ties, tie_rows, accounts = score_everyone(training, spread, ranker, account_mix)
    tables = {channel: channel.fit(training, NOBODY) for channel in channels if channel.fit}
    tables |= {SL_WORDS: words, MENTIONS: accounts}
    return Fitted(estimator, tables, ties, tie_rows, trials)


class _Learner:
    def __init__(
        self, training: TrainingSet, channels: tuple[Channel, ...], settings: WordSettings
    ) -> None:
        self._training, self._channels, graph = training, channels, training.network.graph
        users = int(np.count_nonzero(graph.is_user))
        is_small = 0 < graph.kinds.nnz <= _SMALL_GRAPH_TIES and users <= _SMALL_GRAPH_USERS
        self._spreads_words = is_small and training.rows is not None
        posts = training.posts(users if self._spreads_words else None)
        self._posts = posts.take(training.held_out)
        self._words = WordLearner(training, posts.tokens(SL_WORDS.tokens), settings)
        estimates = [self._words.estimate(fold) for fold in training.folds]
        self._word_mix = self._words.mix(estimates, SL_WORDS.damping)
        self._fold_tables = {
            SL_WORDS: [self._words.table(each, self._word_mix) for each in estimates],
            **{
                c: [c.fit(training, f) for f in training.folds]
                for c in channels
                if c.fit and c.knots
            },
        }

    def word_table(self) -> VectorTable:
        return self._words.table(self._words.estimate(NOBODY), self._word_mix)

    def word_seeds(self, table: VectorTable) -> Array | None:
        return self._words.scores(table, SL_WORDS.damping) if self._spreads_words else None

    def try_folds(self) -> tuple[Trials, Ranker, Array]:
        """The held-out users' trials, and the ranker and mix of account signals that they teach."""
        training, area = self._training, self._training.area
        views = self._posts, self._posts.few()
        all_posts, few_posts = map(self._trial_of, views)
        untrained = LearnedEstimator(default_gains(self._channels))
        word_scores = untrained.scores(all_posts, area) - area.log_prior
        mentions = [_mentioned_nodes(training, posts) for posts in views]
        has_mentions = len(mentions[0].values) > 0
        seen, unseen, sums = self._spread_folds(
            mentions if has_mentions else [_followees_as_mentions(training)], has_mentions
        )
        all_mentions, few_mentions = sums[0], sums[-1]

        signals, towns = _joined(seen)
        offset = area.log_prior + signals[0] + _WORDS_BESIDE_TIES * word_scores
        ensemble = Ensemble.fit(signals, training.regions[training.held_out], offset)
        are_own = training.network.graph.is_user[training.held_out]
        new_ties = ties = ties_from(area, signals, ensemble.fair_scores(signals), towns, are_own)
        if has_mentions:
            signals, towns = _joined(unseen)
            are_own = np.zeros_like(are_own)
            new_ties = ties_from(area, signals, ensemble.fair_scores(signals), towns, are_own)
        beside = word_scores, new_ties.vectors * np.float32(has_mentions / UNITS_PER_NAT)
        mix = training.fit_mix(MENTIONS.damping, *all_mentions, DEFAULT_ACCOUNT_MIX, *beside)

        def mentioning(trial: Features, summed: MentionSums, ties: Ties) -> Features:
            evidence = trial.evidence.copy()
            own = evidence[:, trial.channels.index(MENTIONS)]
            own[:, :-TALLIES] = np.tensordot(mix, summed.signals, 1) * UNITS_PER_NAT
            own[:, FOUND] = summed.found
            return replace(trial, evidence=evidence, ties=ties)

        archived, blank = replace(all_posts, ties=ties), blank_trial(training, self._channels)
        silent = [replace(blank, ties=ties)] if all_posts.evidence.any() else []
        just_met = mentioning(few_posts, few_mentions, new_ties)
        if has_mentions:
            new = mentioning(all_posts, all_mentions, new_ties)
            trials = Trials(archived, new, (just_met, *silent))
        else:
            stranger = mentioning(few_posts, few_mentions, blank.ties)
            trials = Trials(archived, archived, (stranger, *silent), contrived=(just_met,))
        return trials, Ranker.mean_of(ensemble.members), mix

    def _spread_folds(
        self, mentions: list[Ragged], has_mentions: bool
    ) -> tuple[list[tuple[Array, Places]], list[tuple[Array, Places]], list[MentionSums]]:
        """Each fold's signals with and without its own mentions in the graph, and their sums."""
        training, graph = self._training, self._training.network.graph
        seen, unseen, sums = [], [], []
        for fold, table in zip(training.folds, self._fold_tables[SL_WORDS], strict=True):
            seeds = self.word_seeds(table)
            spread = Spread(training, graph, fold, seeds)
            seen.append(spread.of_users(spread.reach(fold)))
            if has_mentions:
                del spread
                spread = Spread(training, graph.without_mentions_by(fold), fold, seeds)
                unseen.append(spread.of_users(spread.reach(fold)))
            sums.append([MentionSums.of(training, spread, each.take(fold)) for each in mentions])
            del spread
        return seen, unseen, [MentionSums.concat(list(view)) for view in zip(*sums, strict=True)]

    def _trial_of(self, posts: Posts) -> Features:
        trial = blank_trial(self._training, self._channels)
        for channel, tables in self._fold_tables.items():
            tokens = posts.tokens(channel.tokens)
            for fold, table in zip(self._training.folds, tables, strict=True):
                add_tokens(trial, channel, fold, tokens, table)
        return replace(trial, claims=self._training.fair_claims(posts))


def _mentioned_nodes(training: TrainingSet, posts: Posts) -> Ragged:
    mentions = posts.tokens(MENTIONS.tokens)
    return Ragged(training.network.nodes_of_accounts(mentions.values), mentions.bounds)


def _followees_as_mentions(training: TrainingSet) -> Ragged:
    """With no mention to learn from, take it that people mention a few of those they follow."""
    followees = training.network.graph.followees(training.held_out)
    shuffled = np.argsort(followees.owners + np.random.default_rng(0).random(len(followees.values)))
    return first_few(Ragged(followees.values[shuffled], followees.bounds))


def _joined(folds: list[tuple[Array, Places]]) -> tuple[Array, Places]:
    """The folds' results of `Spread.of_users` as one. The list is emptied, to make room."""
    signals, towns = zip(*folds, strict=True)
    folds.clear()
    return np.concatenate(signals, axis=1), Places.concat(towns)
