"""Reads arguments: frames, columns, times and options, up to the `Question` that the core takes."""
