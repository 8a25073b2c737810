"""A model as one C99 header: `predict` prints the operations, and `header` wraps them."""
