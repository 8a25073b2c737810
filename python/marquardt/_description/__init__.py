"""All that a model file holds, as one frozen `Description`.

Fits and readers return one. Models, writers and summaries take one. Nothing here trains.
"""
