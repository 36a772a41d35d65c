"""The recipe of docs/inputs.md that pipes a live stream into `hometown publish -`."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.kafka_client import Cluster
from hometown.inputs.messages import MessageDecoder
from tests.inputs.samples import status
from tests.support.deployment import wait_for

DOCS = Path(__file__).parents[2] / "docs" / "inputs.md"
EVENTS = [
    ("update", json.dumps(status(id="1"))),
    ("delete", "1"),
    ("status.update", json.dumps(status(id="2"))),
    ("update", json.dumps(status(id="3", visibility="unlisted"))),
    ("update", json.dumps(status(id="4", account={"id": "8", "noindex": True}))),
    ("update", json.dumps(status(id="5"))),
]


def test_a_mastodon_stream_reaches_the_topic_while_it_is_still_open(settings):
    may_end = threading.Event()

    class Mastodon(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for event, data in EVENTS:
                self.wfile.write(f":thump\nevent: {event}\ndata: {data}\n\n".encode())
            may_end.wait(120)

    def on_topic():
        batches = read_backlog(settings, settings.topic)
        return MessageDecoder().decode([each.value() for batch in batches for each in batch])

    [recipe] = re.findall(r"```\n(curl .*?)```", DOCS.read_text(), re.DOTALL)
    Cluster(settings).ensure_topic(settings.topic)
    with HTTPServer(("127.0.0.1", 0), Mastodon) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        variables = {
            "MASTODON": f"http://127.0.0.1:{server.server_port}",
            "HOMETOWN_KAFKA": settings.kafka,
            "HOMETOWN_TOPIC": settings.topic,
            "no_proxy": "127.0.0.1",
        }
        line = recipe.replace("hometown publish", f"{sys.executable} -m hometown publish")
        with subprocess.Popen(
            line, shell=True, env=os.environ | variables, stdout=subprocess.PIPE
        ) as pipe:
            try:
                wait_for(lambda: len(on_topic().posts) == 2)
            finally:
                may_end.set()
            assert b"Published 2 posts" in pipe.stdout.read()
    decoded = on_topic()
    assert decoded.posts["id"].sort().to_list() == ["1", "5"]
    assert ("8", "opted_out", True) in [notice[:3] for notice in decoded.notices]
