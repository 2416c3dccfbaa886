"""The stages of a sweep, one in each module. The module `order` runs them in sequence."""
