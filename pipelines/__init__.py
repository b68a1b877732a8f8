"""Scripts that reproduce the samples, the shipped encoders and the published figures."""
