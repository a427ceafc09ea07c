"""Runs whose pipelines are trees: nested calls, our own text, live scikit-learn objects and NAS cells."""
