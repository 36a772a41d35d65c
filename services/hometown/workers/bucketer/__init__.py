"""The bucketer: reads posts, and sends each to its user's shard, its window and its period."""
