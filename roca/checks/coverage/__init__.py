"""How much of the delivery was audited, and what was left out."""
