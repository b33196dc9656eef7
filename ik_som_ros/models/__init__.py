"""What training produces, and the file that holds it."""
