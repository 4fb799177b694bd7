"""This package knows what programs do with their arguments.

Most programs have a model, which is data in `catalog/`. For the few with a language of their own, the model
names a handler: a function here that takes the call and its parsed arguments. Nothing is ever run. A handler
that "follows" a program records on the call what that program would change and print.
"""
