"""Exchanges, their sessions and hours, and the lengths of bars."""
