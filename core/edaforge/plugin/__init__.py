"""The base class of plugins, their hooks, and the registry that finds them."""
