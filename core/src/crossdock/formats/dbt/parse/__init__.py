"""From a project's files to its nodes."""
