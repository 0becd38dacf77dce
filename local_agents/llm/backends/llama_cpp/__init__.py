"""The built-in engine, which runs many calls at once in one llama.cpp context."""
