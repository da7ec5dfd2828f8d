"""Finding, fetching and running outside programs."""
