"""Moving rows as Arrow: out of one connection, and into another."""
