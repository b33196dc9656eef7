"""What was learned about an arm, for people to read."""
