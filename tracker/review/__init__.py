"""`ringfence review`: what the agents have done since the last review, and the screen that shows it."""
