"""The loop that runs a worker on Kafka and Redis, and its metrics."""
