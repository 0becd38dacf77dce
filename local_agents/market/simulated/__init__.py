"""A seeded market of invented companies."""
