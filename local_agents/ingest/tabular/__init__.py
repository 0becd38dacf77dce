"""A file of any format as a table of text cells, and its cells as numbers and dates."""
