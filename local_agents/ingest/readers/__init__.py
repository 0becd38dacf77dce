"""What a table means, with one reader for each kind of data."""
