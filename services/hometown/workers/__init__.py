"""The three roles. Each keeps its Kafka and Redis code in `stage.py`; the rest is pure."""
