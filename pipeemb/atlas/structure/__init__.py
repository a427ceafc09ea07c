"""The structure layout, on which near means few edits apart: a circle for each kind of pipeline."""
