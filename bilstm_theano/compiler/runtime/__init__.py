"""Running compiled programs: their arguments, memory and threads."""
