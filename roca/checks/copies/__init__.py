"""Find near copies of images and texts: in earlier deliveries, in another split, and in a second source."""
