"""What the command line does, as Python functions: a module for each tool, and for each kind of file."""
