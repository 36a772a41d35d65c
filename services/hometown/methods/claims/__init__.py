"""From claims and a belief over regions to one distribution over all the towns on Earth."""
