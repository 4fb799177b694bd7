"""Takes the last prompt, and all that followed it, out of what the model sees."""
