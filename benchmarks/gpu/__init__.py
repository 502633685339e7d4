"""The GPU tests and benchmarks. They import no library that torch and transformers do not need themselves."""
