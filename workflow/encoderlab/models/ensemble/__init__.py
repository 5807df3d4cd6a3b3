"""These modules say what an ensemble stores, and how it weighs and counts its members' votes."""
