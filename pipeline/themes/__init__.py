"""Named themes: a short tree over the clusters of a sweep, with terms and a name for each."""
