"""The rate of wrong labels, and the rows to send back."""
