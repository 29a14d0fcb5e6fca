"""The learner `decision-trees`."""
