"""The compiled inner loops, which work on plain arrays and import only NumPy and numba.

This package is private. In the shapes that it documents, `width` is the number of clusters k,
rounded up to a multiple of the SIMD vector length `simd.LANES`.
"""
