"""LMM: what the graph of ties says of home (thesis, chapter 3)."""
