"""Holds the cmdlets' models to what PowerShell itself says."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

import guard.powershell
from guard.powershell.models import cmdlet_model

ENTRIES = tomllib.loads(Path(guard.powershell.__file__).with_name("cmdlets.toml").read_text(encoding="utf-8"))
DESCRIBE = """
$common = @([Management.Automation.Cmdlet]::CommonParameters) + 'WhatIf', 'Confirm'
$commands = @{}
foreach ($command in Get-Command ($env:NAMES -split ' ') -CommandType Cmdlet, Function -ErrorAction Ignore) {
    $commands[$command.Name] = @(foreach ($p in $command.Parameters.Values) {
        if ($p.Name -notin $common) {
            @{ spellings = @($p.Name) + $p.Aliases; switch = $p.SwitchParameter
               positions = @($p.ParameterSets.Values.Position) }
        }
    })
}
$aliases = @{}
Get-Alias | ForEach-Object { $aliases[$_.Name] = $_.Definition }
@{ commands = $commands; aliases = $aliases } | ConvertTo-Json -Depth 5
"""
# A mistake in binding these would lose a write.
EXACT = """Remove-Item
    Copy-Item Move-Item Rename-Item New-Item Set-Item Set-Content Add-Content Clear-Content Out-File
    Tee-Object Export-Csv Export-Clixml Compress-Archive Expand-Archive Get-ChildItem Get-Item Set-Location
    Push-Location Join-Path Split-Path Start-Process Set-ItemProperty New-ItemProperty
    Remove-ItemProperty""".split()


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    if shutil.which("pwsh") is None:
        pytest.skip("PowerShell is not installed")
    environment = os.environ | {
        "HOME": str(tmp_path_factory.mktemp("pwsh")),
        "NAMES": " ".join(ENTRIES),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    return json.loads(subprocess.check_output(["pwsh", "-NoProfile", "-Command", DESCRIBE], env=environment))


@pytest.mark.parametrize("name", EXACT)
def test_every_parameter_is_known_in_every_spelling(real, name):
    known = cmdlet_model(name.lower())["parameters"]
    expected = {
        spelling.lower(): (parameter["spellings"][0].lower(), parameter["switch"])
        for parameter in real["commands"][name]
        for spelling in parameter["spellings"]
    }
    assert {spelling: known.get(spelling) for spelling in expected} == expected


def test_positions(real):
    wrong = []
    for name, parameters in real["commands"].items():
        positions = {parameter["spellings"][0].lower(): parameter["positions"] for parameter in parameters}
        for index, parameter in enumerate(cmdlet_model(name.lower())["positions"]):
            wrong += [(name, parameter)] * (index not in positions.get(parameter, ()))
    assert len(real["commands"]) > 50
    assert wrong == []


def test_aliases_lead_to_the_model_of_their_cmdlet(real):
    def behaviour(name):
        model = cmdlet_model(name.lower())
        return model and {key: value for key, value in model.items() if key not in ("name", "also_a_program")}

    modelled = {alias: name for alias, name in real["aliases"].items() if behaviour(name)}
    assert len(modelled) > 50
    assert [alias for alias, name in modelled.items() if behaviour(alias) != behaviour(name)] == []
