"""From operations to a program: fusion, storage, launches and their division among threads."""
