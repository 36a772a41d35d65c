"""The roles as state machines over batches. Nothing here knows Kafka, Redis or a clock."""
