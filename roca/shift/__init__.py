"""What changed between two deliveries, and which correction is valid."""
