"""`make check-gpu` checks that training is right on this machine's GPU, and times it."""
