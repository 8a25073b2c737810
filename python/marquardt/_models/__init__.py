"""The models that users hold, each around a `Description`.

They check the rows, predict through the core, and save or export through `_formats`. They know
nothing of how they were fitted.
"""
