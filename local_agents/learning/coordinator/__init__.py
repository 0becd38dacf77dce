"""Trains a coordinator by fitted Q on replayed deliberation."""
