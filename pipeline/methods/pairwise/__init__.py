"""Methods that cluster rows by their pairwise similarities."""
