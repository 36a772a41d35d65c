"""A coverage-guided fuzz of the readers. Anything but a result or a clear refusal is a crash.

python -m tests.inputs.fuzz files|messages CORPUS -max_total_time=600 -rss_limit_mb=2048 -timeout=30
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

import hometown.geo.gazetteer  # noqa: F401  Before instrumenting, which numba cannot compile.

with atheris.instrument_imports(include=["hometown.inputs"]):
    from hometown.inputs.messages import MessageDecoder
    from hometown.inputs.posts import read_posts
    from hometown.inputs.tables import read_edges, read_labels

from hometown.core.posts import POST_SCHEMA
from hometown.errors import InputError
from tests.inputs import samples, test_collectors, test_mutations, test_notices, test_platforms

SUFFIXES = ["csv", "jsonl", "json", "tsv", "gz", "zst", "xlsx", "txt"]
READERS = [read_posts, read_labels, read_edges, read_posts]
BETWEEN_MESSAGES = b"\n\n"
FOLDER = tempfile.TemporaryDirectory()


def fuzz_files(data):
    """The first byte chooses the file's suffix and what it is read as."""
    choice = data[0] if data else 0
    path = samples.write(Path(FOLDER.name, f"a.{SUFFIXES[choice % 8]}"), data[1:])
    with suppress(InputError):
        list(READERS[choice // 8 % 4](path))


def fuzz_messages(data):
    values = data.split(BETWEEN_MESSAGES)
    decoded = MessageDecoder(samples.registry(test_mutations.NESTED)).decode(values)
    assert decoded.posts.schema == POST_SCHEMA
    assert len(decoded.posts) + len(decoded.dead) + decoded.skipped.total() == len(values)


def seeds(target):
    payloads = [payload for payload, _ in (*test_platforms.POSTS.values(), *test_notices.events())]
    more = [content for content, _ in test_collectors.MORE.values()]
    lines = samples.as_json(*payloads, *(each for each in more if not isinstance(each, str)))
    cases = [path for path in test_collectors.CASES.glob("*.*") if path.stat().st_size < 4096]
    if target == "messages":
        lines += [line for path in cases if "json" in path.suffix for line in path.open("rb")]
        return lines + test_mutations.VALUES
    files = [b"\1" + line for line in lines] + [
        b"\0" + c.encode() for c in more if isinstance(c, str)
    ]
    for path in cases:
        suffix = SUFFIXES.index(path.suffix[1:]) if path.suffix[1:] in SUFFIXES else 7
        files.append(bytes([suffix + {"l": 8, "e": 16}.get(path.name[0], 0)]) + path.read_bytes())
    return files


if __name__ == "__main__":
    target, corpus = sys.argv.pop(1), Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, {"files": fuzz_files, "messages": fuzz_messages}[target])
    atheris.Fuzz()
