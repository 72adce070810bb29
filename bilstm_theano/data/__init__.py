"""From files, folders and data in memory to a corpus. Importing it needs NumPy alone."""
