"""Pages that open offline: one HTML file each, with no script and nothing to fetch."""
