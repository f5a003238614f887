"""What the command line does, as Python functions: one module for each tool, and the files that they share."""
