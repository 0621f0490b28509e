"""What the checker knows of a value: the lattice of types, and the operations on it."""
