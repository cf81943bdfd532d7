"""Results for people and programs, from plain values. Nothing here computes a statistic."""
