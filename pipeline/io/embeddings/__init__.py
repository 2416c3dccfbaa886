"""Sentence embeddings: reading those that users bring, and computing them with a model."""
