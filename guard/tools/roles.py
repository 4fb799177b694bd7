"""Lists the roles that an argument of a tool can have for the analysis."""

CODE = ("shell", "input", "code", "powershell", "python", "javascript", "ruby", "perl", "php")
STATEMENTS = ("sql", "mysql", "redis", "mongo", "cypher", "graphql")
PATHS = ("write", "write-tree", "folder", "delete", "delete-tree", "move")
# A file of this machine that goes to the service, and the name and text of one that the call itself holds.
SENT = ("upload", "sent-name", "sent-text")
# These say where and how the others are run.
CONTEXT = ("cwd", "language", "shell-name", "words")
ROLES = (*CODE, *STATEMENTS, *PATHS, *SENT, *CONTEXT)
