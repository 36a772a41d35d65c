"""Distances, towns and regions."""
