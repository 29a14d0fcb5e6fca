"""The abstract class of each kind of plugin, the context that they get, and results."""
