"""Linear models on a Parquet table larger than memory, in a few passes over it."""
