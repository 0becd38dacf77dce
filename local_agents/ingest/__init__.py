"""Everything that fills the market store: files, folders, DataFrames and fetches."""
