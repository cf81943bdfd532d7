"""Arrays in, arrays out. Nothing here knows of estimators, frames or results."""
