"""A model of how pipelines perform."""
