"""The roles wired to Kafka, Redis and Prometheus."""
