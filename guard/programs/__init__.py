"""What programs do with their arguments: data in `catalog/`, and code for the few with a language of their
own.
"""
