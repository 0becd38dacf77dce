"""The SQLite file that holds all market data."""
