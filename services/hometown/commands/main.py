"""The `hometown` command."""

import sys

import typer

from hometown.commands import (
    count,
    demo,
    evaluate,
    events,
    export,
    fit,
    forget,
    incidents,
    infer,
    locate,
    map,
    preview,
    publish,
    run,
)
from hometown.commands.console import say
from hometown.commands.overwriting import sparing_inputs
from hometown.errors import HometownError, InputError

app = typer.Typer(
    help="Tell which town social-media users live in. Begin with `hometown demo`.",
    epilog="Exit codes: 2 wrong settings, 3 unusable input, 4 server unreachable, "
    "5 Kafka or Redis holds state that does not fit.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with local variables would show passwords and posts.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    preview.preview,
    fit.fit,
    infer.infer,
    evaluate.evaluate,
    count.count,
    run.run,
    publish.publish,
    locate.locate,
    export.export,
    events.events,
    incidents.incidents,
    forget.forget,
):
    app.command()(sparing_inputs(command))
app.command("map")(sparing_inputs(map.draw_map))


def main() -> None:
    try:
        app(prog_name="hometown")
    except HometownError as error:
        say(f"hometown: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        say(
            f"hometown: {error.filename}: {error.strerror}"
            if error.filename
            else f"hometown: {error}"
        )
        sys.exit(InputError.exit_code)
