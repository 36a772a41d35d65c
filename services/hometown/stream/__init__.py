"""What the workers share: inner messages, and following one partition's log."""
