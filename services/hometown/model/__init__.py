"""What `fit` learns, and the folder that holds it."""
