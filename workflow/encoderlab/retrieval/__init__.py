"""These modules read, keep and search the documents of a retrieval task, without torch."""
