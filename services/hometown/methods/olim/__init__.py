"""OLIM: local words (thesis, chapter 5)."""
