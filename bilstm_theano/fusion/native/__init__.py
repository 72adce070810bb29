"""Python that Numba compiles. It is imported only when a kernel is not in the cache.

Nothing here checks bounds. A float's address is counted in floats, that is bytes / 4, so that
`a + row * stride + j` reads as it would in NumPy's flat indexing.
"""
