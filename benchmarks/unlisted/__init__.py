"""Faults that no detector was written for, and real deliveries with their mess left in."""
