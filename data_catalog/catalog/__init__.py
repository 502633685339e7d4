"""The catalog: the YAML file, its entries and their secrets."""
