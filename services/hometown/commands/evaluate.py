"""`hometown evaluate`: measure accuracy on homes that are held back."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import progress, say, say_skipped
from hometown.writing import write_text


def evaluate(
    posts: options.Posts = None,
    labels: options.Labels = None,
    edges: options.Edges = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    folds: Annotated[int, typer.Option(help="Cross-validate over this many folds.", min=2)] = 10,
    test_share: Annotated[
        float | None, typer.Option(help="Hold this share out once, instead.", min=0.001, max=0.9)
    ] = None,
    truth: Annotated[Path | None, options.input_file("Score these homes, instead.")] = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Hide test posts from fit.")] = False,
    methods: options.Methods = options.ALL_METHODS,
    min_confidence: options.MinConfidence = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    report: Annotated[Path | None, options.output("Also write an HTML report.")] = None,
    preset: options.PresetOption = None,
    keywords: options.Keywords = None,
    vocabulary: options.Vocabulary = None,
    changes: options.Changes = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisForForgotten = None,
    config: options.Config = None,
) -> None:
    """Measure accuracy and calibration on homes that are held back.

    \b
    hometown evaluate --posts archive.jsonl --report report.html
    hometown evaluate --labels homes.csv --edges follows.csv --test-share 0.1 --json
    """
    from importlib.metadata import version

    import msgspec

    from hometown.api.batch import checked_methods, describe_labels
    from hometown.commands.parameters import choose_parameters
    from hometown.commands.reader import make_reader
    from hometown.commands.summaries import describe_evaluation
    from hometown.evaluation import holdout
    from hometown.reports.evaluation import evaluation_page

    parameters = choose_parameters(preset, keywords, vocabulary, changes)
    chosen_methods = checked_methods(methods)
    with progress("Reading posts") as steps:
        reader = make_reader(steps, column, forgotten, redis, encoding, time_format)
        homes, rows = reader.training_set(labels, reader.posts(posts), parameters)
        say(describe_labels(homes, rows))
        result = holdout.evaluate(
            homes.drop("source"),
            rows,
            lambda: reader.edges(edges),
            parameters,
            folds=folds,
            truth=reader.labels(truth) if truth else None,
            test_share=test_share,
            unseen=unseen,
            methods=chosen_methods,
            min_confidence=min_confidence,
            forgotten=reader.forgotten(),
            on_step=steps.begin,
        )
    say_skipped(reader.report)
    print(msgspec.json.encode(result).decode() if as_json else describe_evaluation(result))
    if report:
        files = {"Posts": posts, "Labels": labels, "Edges": edges, "True homes": truth}
        files |= {"Keywords": keywords, "Vocabulary": vocabulary}
        about = {heading: path.resolve().name for heading, path in files.items() if path} | {
            "Data": describe_labels(homes, rows),
            "Model": ", ".join([f"{preset or options.Preset.DEFAULT} preset", *(changes or [])]),
            "Methods": ", ".join(sorted(chosen_methods)),
            "Least confidence": f"{min_confidence:g}",
            "Made": f"{datetime.now(UTC):%Y-%m-%d} by hometown {version('hometown')}",
        }
        write_text(report, evaluation_page(result, about))
