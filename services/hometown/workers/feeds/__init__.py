"""The optional topics for pipelines: every change of an answer, and each post with its answer."""
