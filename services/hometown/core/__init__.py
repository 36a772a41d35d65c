"""The values that every layer shares: rows, evidence and parameters."""
