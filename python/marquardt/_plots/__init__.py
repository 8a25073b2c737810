"""What `marquardt.plot` shares among its pictures, and the pictures of dynamic systems."""
