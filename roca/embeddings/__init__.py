"""Images and text as vectors, from pretrained encoders. Needs the extra `embeddings`."""
