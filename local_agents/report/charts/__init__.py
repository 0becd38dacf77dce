"""The pages' charts, as inline SVG."""
