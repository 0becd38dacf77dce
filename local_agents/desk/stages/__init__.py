"""What happens in each stage of a decision."""
