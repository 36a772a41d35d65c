"""Finding the places that people name, and what they say of them."""
