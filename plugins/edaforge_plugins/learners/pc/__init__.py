"""The learner `pc`."""
