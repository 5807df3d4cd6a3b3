"""What a machine or cluster offers, what each job asks for, and who holds which GPU."""
