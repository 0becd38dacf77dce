"""Files of financial statements."""
