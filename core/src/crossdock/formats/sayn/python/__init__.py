"""Python tasks, and the `sayn` package that they import."""
