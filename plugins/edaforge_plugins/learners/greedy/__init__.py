"""The learners `bic`, `k2` and `bdeu`: greedy search over arcs."""
