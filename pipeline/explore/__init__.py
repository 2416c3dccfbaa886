"""The rows of a store as the explorer reads them: a local index, and the views on it."""
