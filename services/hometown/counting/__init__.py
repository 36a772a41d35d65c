"""People by area, from each user's whole distribution over towns."""
