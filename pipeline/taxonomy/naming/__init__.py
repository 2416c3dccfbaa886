"""The names of themes, from the phrases of their texts or else from their terms."""
