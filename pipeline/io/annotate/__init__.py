"""Attaching ids, names, labels, groups, constraints and a second view to the rows."""
