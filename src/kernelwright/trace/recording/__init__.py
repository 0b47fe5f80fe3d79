"""Recordings: their format, and everything that reads one."""
