"""A user's record: its bytes, the changes that it takes, and the answer that it gives."""
