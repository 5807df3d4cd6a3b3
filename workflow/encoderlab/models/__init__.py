"""What every fitted model shares, and the two baselines, none of which needs torch."""
