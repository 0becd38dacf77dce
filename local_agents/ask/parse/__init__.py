"""What code can read from a question: its companies, its periods and its premise."""
