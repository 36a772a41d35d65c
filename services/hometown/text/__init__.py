"""From text to hashed words and mentions."""
