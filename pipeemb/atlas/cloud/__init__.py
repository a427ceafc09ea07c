"""The embedding paper's map: one UMAP of the encoder's vectors, with no ground set aside for a predictor."""
