"""The checks that code can decide."""
