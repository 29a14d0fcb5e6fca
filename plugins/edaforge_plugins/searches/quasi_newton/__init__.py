"""Descents by measured slopes and learned curvature, for smooth costs."""
