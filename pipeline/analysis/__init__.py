"""From finished runs to an answer."""
