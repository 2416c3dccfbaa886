"""Copycat, after Hofstadter and Mitchell. Strengths, activations and temperature go up to 100."""
