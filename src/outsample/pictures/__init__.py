"""The plots of an assessment: what to draw for each."""
