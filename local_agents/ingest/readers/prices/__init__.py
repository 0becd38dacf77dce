"""Files of daily or intraday bars."""
