"""The output formats. Each turns results into printable lines."""
