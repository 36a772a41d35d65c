"""`hometown incidents`: list or follow incidents, and post them to a webhook."""

import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hometown.commands import options
from hometown.commands.console import describe_incident, say
from hometown.errors import UnreachableError
from hometown.settings import Settings

if TYPE_CHECKING:
    from hometown.adapters.webhook import Webhook

_RETRY_S = 2


def incidents(
    follow: Annotated[bool, typer.Option("--follow", help="Go on, until Ctrl-C.")] = False,
    near: Annotated[
        str | None, typer.Option(help="Within 161 km of a town, or of LAT,LON.", metavar="PLACE")
    ] = None,
    since: Annotated[
        str | None, typer.Option(help="With posts since a time, or an age: 6h.", metavar="TIME")
    ] = None,
    min_users: Annotated[int, typer.Option(help="Of so many people.", min=0, metavar="N")] = 0,
    webhook: Annotated[
        str | None, options.setting("webhook", "Post each change of status here.", "URL")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """List the service's incidents: one for each local happening.

    \b
    hometown incidents --near "Napa, CA" --since 6h
    hometown incidents --follow --min-users 50 --webhook https://example.org/hook
    """
    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_incidents import IncidentStream
    from hometown.adapters.webhook import Webhook
    from hometown.api.alerts import Filter, Follower, listed, read_place, read_time

    def show(incident: dict[str, Any]) -> None:
        line = json.dumps(incident, ensure_ascii=False) if as_json else describe_incident(incident)
        print(line, flush=True)

    alerts = _Alerts(Webhook(webhook) if webhook else None)
    wanted = Filter(
        read_place(near) if near else None, read_time(since) if since else None, min_users
    )
    stream = IncidentStream(Redis(redis))
    follower = Follower(stream, wanted, webhook and f"{webhook} {near} {since} {min_users}")
    found = listed(stream, wanted)
    for incident in found:
        show(incident)
    if not follow:
        for incident in found:
            alerts.send(incident)
        if not found:
            say("No incidents.")
        return

    # What is going on is news to a new webhook. One that is resumed hears it in its turn.
    going_on = [each for each in found if each["status"] != "ended" and not follower.is_resumed]
    with suppress(KeyboardInterrupt):
        while True:
            try:
                while going_on:
                    alerts.send(going_on[0])
                    del going_on[0]
                for incident in follower.poll():
                    alerts.send(incident)
                    show(incident)
            except UnreachableError as error:
                say(f"{error} Trying again.")
                time.sleep(_RETRY_S)


class _Alerts:
    """One for each status of an incident, however often it grows."""

    def __init__(self, webhook: "Webhook | None") -> None:
        self._webhook = webhook
        self._sent: dict[str, str] = {}

    def send(self, incident: dict[str, Any]) -> None:
        name, status = incident["id"], incident["status"]
        if self._webhook and self._sent.get(name) != status:
            self._webhook.post(incident | {"text": describe_incident(incident)}, f"{name}:{status}")
            self._sent[name] = status
