"""Turns targets into fills, bar by bar, on one pot of cash."""
