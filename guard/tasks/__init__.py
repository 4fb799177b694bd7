"""Follows a task runner into the project's file: package scripts, make targets, just and mise tasks.

The runner itself stays opaque, by its model. What its tasks run is judged as the code of a script file.
"""
