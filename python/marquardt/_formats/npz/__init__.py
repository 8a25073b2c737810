"""The model file, which docs/files.md describes.

`reading` takes every value through `header` or `archive`, which check it first.
"""
