"""The steps of reconciling a source's splits, payouts and units; `corporate_actions` puts them together."""
