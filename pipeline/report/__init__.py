"""Results for people to read: the text that a command prints, and the HTML report."""
