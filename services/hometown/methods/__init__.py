"""The three methods and their fusion, as functions of arrays."""
