"""The full-screen program of `ringfence review`. No other code loads Textual."""
