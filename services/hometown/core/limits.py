"""The stated limits. Each is well above real use; input past one is refused and counted."""

MESSAGE_BYTES = 256 * 1024
LINE_BYTES = 64 * 1024 * 1024
ID_BYTES = 256
WORDS_PER_POST = 2000
MENTIONS_PER_POST = 200
POSTS_PER_WINDOW = 10_000_000
