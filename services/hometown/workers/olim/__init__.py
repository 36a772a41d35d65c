"""The OLIM worker: finds each period's TL-words, and adds evidence to users' records."""
