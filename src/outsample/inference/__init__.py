"""Held-out losses in; estimates, intervals, comparisons and choices out. No model is known here."""
