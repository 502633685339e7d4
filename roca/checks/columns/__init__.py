"""The columns: whether they are all there, of their usual types and in their usual places."""
