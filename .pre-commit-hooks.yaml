- id: adapt
  name: adapt check
  description: Compare labels, class names and num_classes for the targets under [tool.adapt]
  entry: adapt check
  language: python
  # A changed base, label file or class list bears on targets that did not change themselves.
  pass_filenames: false
  always_run: true
