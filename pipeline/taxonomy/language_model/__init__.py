"""Names and descriptions from a language model: what it is shown, and what is taken from it."""
