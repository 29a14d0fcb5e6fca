"""Errors, options, compiling, files and signals: what every other layer may use."""
