"""Methods that fit Voronoi cells of vectors to a label or to a second view."""
