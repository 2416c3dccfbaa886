"""How a team steers its themes: by a codebook, by corrections, and by what rows are about."""
