"""Compiled inner loops: free functions on arrays and records, which allocate nothing."""
