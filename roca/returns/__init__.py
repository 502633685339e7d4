"""The rows that go back to the vendor, and what became of them in a redelivery."""
