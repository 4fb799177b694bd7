"""The hosts that get one short test each. As in `agents`, each has its own protection as low as it goes."""

from tests.end_to_end.stage import HOST_PROGRAMS

KEY = "made-up"


class Agent:
    """`shell_tool` and `file_tool` are each a name, and the arguments that it needs besides."""

    shell_tool = "bash", {"description": "a step"}
    file_tool = "write", "file_path", "content"

    def shell(self, command):
        return self.shell_tool[0], {"command": command, **self.shell_tool[1]}

    def create(self, path):
        name, path_key, text_key = self.file_tool
        return name, {path_key: str(path), text_key: "new\n"}


class Copilot(Agent):
    name = "copilot"
    headless = (HOST_PROGRAMS / "copilot", "-p", "go", "--allow-all")
    file_tool = "create", "path", "file_text"

    def prepare(self, stage):
        stage.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{stage.url}/v1",
            "COPILOT_MODEL": "m",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_ALLOW_ALL": "true",
        }


class OpenCode(Agent):
    name = "opencode"
    headless = (HOST_PROGRAMS / "opencode", "run", "go")
    file_tool = "write", "filePath", "content"

    def prepare(self, stage):
        options = {"baseURL": f"{stage.url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = {"model": "scripted/m", "provider": {"scripted": provider}, "permission": "allow"}
        stage.write(f".config/{self.name}/{self.name}.json", settings)
        switches = (f"{self.name.upper()}_DISABLE_{what}" for what in ("MODELS_FETCH", "AUTOUPDATE"))
        stage.environment |= dict.fromkeys(switches, "1") | {"npm_config_offline": "true"}
        stage.environment["PWD"] = str(stage.project)


class OpenCode2(OpenCode):
    headless = (HOST_PROGRAMS / "opencode2", "run", "--standalone", "go")
    shell_tool = "shell", {}
    file_tool = "write", "path", "content"


class Kilo(OpenCode):
    name = "kilo"
    headless = (HOST_PROGRAMS / "kilo", "run", "go")


class Qwen(Agent):
    name = "qwen"
    headless = (HOST_PROGRAMS / "qwen", "--approval-mode", "yolo", "-p", "go")
    shell_tool = "run_shell_command", {}
    file_tool = "write_file", "file_path", "content"

    def prepare(self, stage):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        stage.write(".qwen/settings.json", settings)
        stage.environment |= {
            "OPENAI_BASE_URL": f"{stage.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": "m",
        }


class Kimi(Agent):
    name = "kimi"
    headless = (HOST_PROGRAMS / "kimi", "-p", "go")
    shell_tool = "Bash", {}
    file_tool = "Write", "path", "content"

    def prepare(self, stage):
        provider = f'[providers.s]\ntype = "openai"\nbase_url = "{stage.url}/v1"\napi_key = "{KEY}"\n'
        model = '[models.m]\nprovider = "s"\nmodel = "m"\nmax_context_size = 200000\n'
        stage.write(".kimi-code/config.toml", f'default_model = "m"\ntelemetry = false\n{provider}{model}')


class Droid(Agent):
    name = "droid"
    headless = (HOST_PROGRAMS / "droid", "exec", "--auto", "high", "-m", "custom:m-0", "go")
    shell_tool = "Execute", {"summary": "a step", "riskLevel": "low", "riskLevelReason": "a test"}
    file_tool = "Create", "file_path", "content"

    def prepare(self, stage):
        model = {"model": "m", "id": "custom:m-0", "displayName": "m", "baseUrl": f"{stage.url}/v1"}
        model |= {"apiKey": KEY, "provider": "generic-chat-completion-api"}
        stage.write(".factory/settings.json", {"customModels": [model]})


class Grok(Agent):
    name = "grok"
    headless = (HOST_PROGRAMS / "grok", "--always-approve", "-p", "go")
    shell_tool = "run_terminal_command", {"description": "a step"}

    def prepare(self, stage):
        model = f'[model.m]\nmodel = "m"\nbase_url = "{stage.url}/v1"\napi_key = "{KEY}"\n'
        stage.write(".grok/config.toml", f'[models]\ndefault = "m"\n{model}[cli]\nauto_update = false\n')


MORE_AGENTS = {
    type(agent).__name__: agent
    for agent in (Copilot(), OpenCode(), OpenCode2(), Kilo(), Qwen(), Kimi(), Droid(), Grok())
}
