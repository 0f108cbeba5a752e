"""What the files mean: values, syntax, functions, blocks, and what refers to what."""
