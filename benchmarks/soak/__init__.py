"""Leave `roca serve` alone with a stream of deliveries, while its processes and its storage are killed."""
