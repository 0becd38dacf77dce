"""The Python API: a thin layer on `app` that takes plain arguments and gives pandas objects."""
