"""GGUF files: which exist, which fit this machine, and how to get them."""
