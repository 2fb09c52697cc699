"""Nodes, their graph and selection. Knows no project format and no warehouse."""
