"""Fits of a large matrix that go by parts, so that all the workers can share one."""
