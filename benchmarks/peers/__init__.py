"""The services that hometown is timed against."""
