"""One Gaussian that the ranks of its samples move and shape."""
