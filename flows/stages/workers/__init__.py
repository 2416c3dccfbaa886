"""How the stages use workers: what those import, and how they share a fit or an input."""
