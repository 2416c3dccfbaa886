"""Readers of users' files and writers of exports. `formats` explains how to add a format."""
