"""Kafka and Redis."""
