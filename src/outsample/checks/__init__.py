"""Findings that need no more than the data, the splits and the table."""
