"""One design, thousands of responses."""
