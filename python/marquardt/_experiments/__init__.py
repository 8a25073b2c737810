"""Many independent training runs: searches for a lower minimum, and studies of the error."""
