"""How far long work has got, and the time left. Set-up uses it too, so it needs only the standard library."""
