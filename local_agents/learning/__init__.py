"""What can be learned from past decisions: a coordinator's policy, and data for fine-tuning."""
