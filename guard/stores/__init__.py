"""Tells what statements for a database write or destroy.

`session` feeds them to the module of their language.
"""
