"""The workers wired together in one process, with no servers."""
