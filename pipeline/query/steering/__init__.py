"""The tables by which a team checks its themes: tags, rows to review, and groups."""
