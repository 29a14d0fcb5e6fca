"""The ways to measure between two cities. A kernel knows each by its place in the list."""

#: The straight line, and then TSPLIB's distances, which are whole numbers.
METRICS = ("exact", "euc", "ceil", "att", "man", "max", "geo", "xray1", "xray2")
#: The distances are listed, and not computed.
MATRIX = -1
