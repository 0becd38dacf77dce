"""What can be backtested: the desk, the baselines, a file of weights and the journal."""
