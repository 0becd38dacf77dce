"""Results in words, for the terminal and as HTML pages."""
