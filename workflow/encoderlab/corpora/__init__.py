"""Read, clean, search and sample unlabelled text. Nothing here holds more than a shard in memory.

A *passage* is one line or document of a corpus, and a *shard* is the passages of one job.
"""
