"""Figures of the tables that `analyse` and `study` compute."""
