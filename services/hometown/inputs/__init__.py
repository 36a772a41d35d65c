"""From files and messages, as users bring them, to tables."""
