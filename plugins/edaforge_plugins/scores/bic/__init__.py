"""The score `bic-score`."""
