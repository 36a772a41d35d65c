"""From labels, an archive and edges to a model."""
