"""The settings of a sweep, and how they resolve into the methods to run."""
