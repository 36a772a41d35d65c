"""Which town social-media users live in, from their posts."""
