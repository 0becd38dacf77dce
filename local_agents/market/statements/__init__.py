"""Financial statements as they stood at an instant, and the ratios that follow from them."""
