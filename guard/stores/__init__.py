"""What the statements for a database destroy. `session` feeds them to the module of their language."""
