"""From bytes to lines, and from text to symbols."""
