"""Tools that turn a MarketView into short worded facts: code does the arithmetic, models weigh it."""
