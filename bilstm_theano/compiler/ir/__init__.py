"""The graph IR: typed nodes, their table of meanings and derivatives, and tools over them."""
