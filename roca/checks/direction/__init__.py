"""One direction for the whole data set: the declared one, or that of its deliveries together."""
