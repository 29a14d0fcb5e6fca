"""The fitted model `order-terms`."""
