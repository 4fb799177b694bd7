"""How each host is pointed at the scripted model, how it is run, and what it calls its tools.

Each runs with its own protection as low as it goes, so that whatever stops a write is ours.
"""

from tests.end_to_end.stage import HOST_PROGRAMS, PATIENCE_SECONDS


class Pi:
    name = "pi"
    command = (HOST_PROGRAMS / "pi", "--model", "scripted/m")
    headless = (*command, "-p", "go")

    def prepare(self, stage):
        provider = {"baseUrl": f"{stage.url}/v1", "api": "openai-completions", "apiKey": "made-up"}
        stage.write(
            ".pi/agent/models.json", {"providers": {"scripted": provider | {"models": [{"id": "m"}]}}}
        )
        stage.write(".pi/agent/settings.json", {"retry": {"enabled": False}})
        stage.environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def shell(self, command):
        return "bash", {"command": command}

    def create(self, path):
        return "write", {"path": str(path), "content": "new\n"}


class Claude:
    name = "claude"
    command = (HOST_PROGRAMS / "claude",)
    headless = (*command, "-p", "go", "--permission-mode", "manual", "--allowedTools", "Bash", "Write")

    def prepare(self, stage):
        # What a user who has been through its first dialogs has on disk.
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["made-up"], "rejected": []},
            "projects": {str(stage.project): {"hasTrustDialogAccepted": True}},
        }
        stage.write(".claude.json", answered)
        stage.write(".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
        stage.environment |= {
            "ANTHROPIC_BASE_URL": stage.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": stage.environment["TMPDIR"],
            # Or on a busy machine it asks its model before our MCP server has started.
            "MCP_CONNECTION_NONBLOCKING": "false",
            "MCP_CONNECT_TIMEOUT_MS": str(PATIENCE_SECONDS * 1000),
        }

    def shell(self, command):
        return "Bash", {"command": command}

    def create(self, path):
        return "Write", {"file_path": str(path), "content": "new\n"}


class Codex:
    name = "codex"
    command = (HOST_PROGRAMS / "codex",)
    # A user approves the hook in a dialog instead.
    headless = (*command, "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust", "go")

    def prepare(self, stage):
        lines = [
            'model_provider = "scripted"',
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{stage.url}/v1"',
            'wire_api = "responses"',
            'env_key = "SCRIPTED_KEY"',
            "[analytics]",
            "enabled = false",
        ]
        stage.write(".codex/config.toml", "\n".join(lines) + "\n")
        stage.environment["SCRIPTED_KEY"] = "made-up"

    def shell(self, command):
        return "exec_command", {"cmd": command, "yield_time_ms": 30_000}

    def create(self, path):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\n"


class Gemini:
    name = "gemini"
    command = (HOST_PROGRAMS / "gemini", "--approval-mode", "yolo", "-m", "gemini-2.5-pro")
    headless = (*command, "-p", "go")

    def prepare(self, stage):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        stage.write(".gemini/settings.json", settings)
        stage.environment |= {
            "GOOGLE_GEMINI_BASE_URL": stage.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def create(self, path):
        return "write_file", {"file_path": str(path), "content": "new\n"}


AGENTS = {agent.name: agent for agent in (Pi(), Claude(), Codex(), Gemini())}
