"""Making a tracer for an API, and running a program under it."""
