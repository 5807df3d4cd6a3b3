"""These modules compute metrics, their confidence intervals and the paired test."""
