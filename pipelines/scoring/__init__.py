"""Every score that evalpack shows is computed here, from the `scores` table."""
