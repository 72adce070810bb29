"""Numbers over time: tables of them, their clocks, and the windows that they are cut into."""
