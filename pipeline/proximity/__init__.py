"""From rows to their similarities: weights, measures, neighbour lists and graphs."""
