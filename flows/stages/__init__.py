"""The stages of a sweep, one to a file. `order` says in which order they run."""
