"""The generated tracing headers: `generate` gathers the facts, and each style is a pure emitter."""
