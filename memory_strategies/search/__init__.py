"""What retrieval stands on: keywords, embeddings and vectors."""
