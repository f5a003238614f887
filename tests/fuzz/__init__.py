"""Damaged model files must run or raise armnn_py.Error. The long run is `python -m tests.fuzz 100000`."""
