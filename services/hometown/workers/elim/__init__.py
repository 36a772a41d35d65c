"""The ELIM worker: finds the local events of each window."""
