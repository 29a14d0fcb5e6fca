"""The sampler `pls`."""
