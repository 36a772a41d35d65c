"""The three roles. Each keeps its state machines apart from the stage that runs them on Kafka."""
