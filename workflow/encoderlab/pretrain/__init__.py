"""Learn from unlabelled text: word vectors, tokenizers and masked language models."""

CPU_TOKENS_PER_PASS = 2048  # a larger batch accumulates its gradients
