"""Where jobs run, what they ask for, and who is at work in a folder."""
