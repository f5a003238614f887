"""One frozen dataclass for each operator: its parameters, shape rule and meaning."""
