"""Start local jobs as forks of one process, the launcher, that has imported their libraries."""
