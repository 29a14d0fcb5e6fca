"""A run: its composition, limits, evaluation, the EDA loop, ask and tell, and `minimize`."""
