"""RoCA as published: bootstraps, noise injection and a t-test on the slopes."""
