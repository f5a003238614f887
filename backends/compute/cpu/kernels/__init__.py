"""The emitters: one frozen dataclass for each kind of kernel, and the arithmetic that they share."""
