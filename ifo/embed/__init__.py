"""From clips to embeddings: the encoders, their training, and the cache."""
