"""Where an item has several answers: how well they agree, whose are good, and which items need another."""
