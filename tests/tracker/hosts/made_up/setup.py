import os

from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import Approval
from tracker.hosts.setup.server_file import Servers

from .adapter import EVENTS


class AcmeHost(HookHost):
    name = "acme"
    title = "Acme Agent"
    project_folder = ".acme"
    file = "hooks.json"
    hooks = Hooks(EVENTS, ("run",))
    servers = Servers(lambda: os.path.expanduser("~/.acme/mcp.json"), ".acme/mcp.json", "servers", "", "")

    def folder(self):
        return os.path.expanduser("~/.acme")

    def approval(self, scope):
        return Approval("yes", "it runs every hook")

    def command_forms(self):
        return {"{}.txt": lambda command, line, mark: mark + command.prompt(line, "$1")}


HOST = AcmeHost()
