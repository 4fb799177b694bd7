"""This package has the output formats. Each turns results into printable lines."""
