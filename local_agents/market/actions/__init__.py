"""The steps of reconciling a source's splits, payouts and units; `reconcile` puts them together."""
