"""OLIM on the stream: a period's TL-words, for every shard."""

import numpy as np

from hometown.stream.bucket_worker import BucketResult, BucketWorker
from hometown.stream.buckets import Bucket, BucketCollector, Collected
from hometown.stream.messages import Lane, NoMoreWords, Outgoing, WordTable, chunks
from hometown.stream.partition import Checkpoint, Retention


class PeriodWorker(BucketWorker):
    def _make_collector(self, checkpoint: Checkpoint, retention: Retention) -> BucketCollector:
        return BucketCollector(self._model.parameters.timing.period_s, checkpoint, retention)

    def acknowledge(self, collected: Collected) -> list[Outgoing]:
        if not collected.unrevised:
            return []
        return self._to_every_shard(NoMoreWords(collected.unrevised, collected.through))

    def examine(self, bucket: Bucket, collected: Collected) -> BucketResult:
        if bucket.rows is None:
            return BucketResult(
                self._to_every_shard(NoMoreWords([bucket.number], collected.through))
            )
        table = self._model.temporal_words(bucket.rows)
        local = table.rows >= 0
        words, vectors = table.keys[local].astype(np.uint32), table.vectors[table.rows[local]]
        row_bytes = words.itemsize + vectors.shape[1] * vectors.itemsize
        result = BucketResult(words=len(words))
        bucket.state.has_evidence |= len(words) > 0
        for chunk, (start, stop) in enumerate(chunks(np.full(len(words), row_bytes))):
            result.outgoing += self._to_every_shard(
                WordTable(
                    owner=self._owner,
                    serial=(bucket.closed_at, bucket.number, chunk),
                    regions=self._regions,
                    vectors=vectors[start:stop],
                    words=words[start:stop],
                    is_last=stop == len(words),
                    began_at=bucket.state.began_at,
                    through=collected.through,
                )
            )
        return result

    def _to_every_shard(self, message: WordTable | NoMoreWords) -> list[Outgoing]:
        return [Outgoing(Lane.INBOX, shard, message) for shard in range(self._shards)]
