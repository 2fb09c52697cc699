"""Installing the packages that a project lists."""
