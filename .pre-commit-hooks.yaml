- id: kernelwright-check
  name: kernelwright check
  description: Run every check that applies to the project in kernelwright.toml.
  entry: kernelwright check
  language: python
  # An edit to one file can put it at odds with any other.
  pass_filenames: false
  always_run: true
  # The `trace` extra, which a hook cannot name.
  additional_dependencies: ["libclang>=18.1,<19"]
