"""What every tool shares: sources, diagnostics, YAML, outputs and caches."""
