"""The parts of the textbook beside backpropagation: associative rules and error surfaces."""
