"""What `predict` reads and prints: lines, tables with answers added, and series."""
