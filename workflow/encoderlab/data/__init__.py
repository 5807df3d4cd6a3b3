"""These modules clean and label rows, split them into train, dev and test, and audit them."""
