"""Reading documents, and counting their words."""
