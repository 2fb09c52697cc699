"""Showing a project to people: the page, the lineage as text, and how reliable each source has been.

Everything here reads the kernel's `Project` and `Node`, so it works for any format.
"""
