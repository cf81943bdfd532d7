"""Every kind of error, measured over many training sets from a known truth."""
