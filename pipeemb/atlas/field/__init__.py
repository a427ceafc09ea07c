"""The behaviour layout from knowledge: one landscape, on which near means performing alike."""
