"""How well the columns predict the label, alone and together. Its result also holds the leaks and the repeats."""
