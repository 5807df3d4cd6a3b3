"""How much of the machine a job may take."""

import psutil
from joblib import cpu_count  # knows affinity masks and containers' quotas

MAX_ENCODING_THREADS = 16
MAX_TRAINING_THREADS = 4


def cpus() -> int:
    return int(cpu_count())


def memory_mb() -> int:
    return int(psutil.virtual_memory().total // 10**6)


def transformer_threads() -> int:
    """Large matrix products use every core well."""
    return min(cpus(), MAX_ENCODING_THREADS)


def head_threads() -> int:
    """An LSTM's small steps do not, so trials do better side by side."""
    return max(1, min(cpus() // 2, MAX_TRAINING_THREADS))
