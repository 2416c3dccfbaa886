"""scikit-learn classes over the same methods that a sweep runs."""
