"""Local events to plant in a generated stream."""

from dataclasses import dataclass

import numpy as np

from hometown.synthetic.population import Population

TOPICS = [
    ("earthquake", "shaking", "aftershock", "magnitude"),
    ("tornado", "shelter", "funnel", "warning"),
    ("blackout", "outage", "candles", "darkness"),
    ("wildfire", "smoke", "evacuate", "flames"),
    ("flood", "rainfall", "sandbags", "underwater"),
    ("marathon", "runners", "finish", "cheering"),
    ("fireworks", "riverside", "finale", "sparkle"),
    ("parade", "floats", "confetti", "marching"),
    ("hailstorm", "windshield", "dents", "thunder"),
    ("concert", "encore", "stadium", "setlist"),
]
_SLOT_MS = 300_000
_DURATION_MS = 240_000
_FEWEST_POSTS = 60
_SHARE_OF_STREAM = 0.0002


@dataclass(frozen=True)
class PlantedEvent:
    """Residents of one town post about one thing. Each uses the first term and most others."""

    geonames_id: int
    terms: tuple[str, ...]
    start_ms: int
    posts: int = _FEWEST_POSTS
    duration_ms: int = _DURATION_MS


def plan_events(
    people: Population, posts: int, start_ms: int, span_ms: int, random: np.random.Generator
) -> list[PlantedEvent]:
    """Events spread over a stream: six in 30,000 posts, and a few dozen in millions."""
    count = min(round(posts ** (1 / 3) / 5), posts // 2000)
    if not count:
        return []
    duration_ms = min(_DURATION_MS, span_ms // count)
    size = max(_FEWEST_POSTS, round(_SHARE_OF_STREAM * posts * duration_ms / span_ms))
    starts = start_ms + np.arange(count) * span_ms // count + (span_ms // count - duration_ms) // 2
    if span_ms // count >= 3 * _SLOT_MS:
        starts -= starts % _SLOT_MS  # Where there is room, an event lies within one window.
    # The larger towns have residents enough for an event to stand out.
    larger = np.argsort(-people.residents.lengths, kind="stable")[: max(count, 8)]
    towns = people.towns["geonames_id"].gather(np.resize(random.permutation(larger), count))
    return [
        PlantedEvent(town, TOPICS[number % len(TOPICS)], start, size, duration_ms)
        for number, (town, start) in enumerate(zip(towns, starts.tolist(), strict=True))
    ]
