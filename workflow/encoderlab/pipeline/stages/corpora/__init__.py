"""The jobs that work on a corpus. Most take one shard, so a cluster runs many of them at once."""
