"""`hometown export`: write all the answers in Redis to a file."""

from hometown.commands import options
from hometown.settings import Settings


def export(
    out: options.AnswersOut,
    min_confidence: options.MinConfidence = 0.0,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Write every answer that Redis holds, as `infer` would.

    \b
    hometown export --out answers.parquet
    """
    import polars as pl

    from hometown.api.reading import stored_answers
    from hometown.outputs import check_table_path, write_answers

    check_table_path(out)
    answers = stored_answers(redis).filter(pl.col("confidence") >= min_confidence)
    write_answers(answers, out)
    print(f"Wrote {len(answers):,} answers to {out}.")
