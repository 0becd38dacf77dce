"""`data fetch`: Yahoo Finance, SEC EDGAR and FRED into the store."""
