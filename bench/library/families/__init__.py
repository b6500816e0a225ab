"""The cases of each family of operations."""
