"""Running a project: connections, the relation cache, the scheduler, events and results."""
