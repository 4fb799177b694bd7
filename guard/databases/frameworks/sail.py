"""Finds the database of Laravel Sail, which runs its commands in the Compose service that
APP_SERVICE names.
"""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from guard.analysis.call import ProgramCall
from guard.databases.containers import ServiceStart
from guard.databases.found import DOUBTS, FoundDatabase, UnclearError
from guard.databases.frameworks import laravel
from guard.databases.services import ComposeService, call_inside, service_of
from guard.databases.surroundings import Surroundings
from guard.programs.options import Arguments

# Each of these gives Sail other files, or another engine.
_CHOOSING_VARIABLES = ("SAIL_FILES", "SAIL_DOCKER_BINARY", "DOCKER_HOST", "DOCKER_CONTEXT")


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database of `sail artisan ...`, as Laravel finds it inside Sail's service, or raises
    `UnclearError`.
    """
    service = sails_service(surroundings.call)
    if service is None:
        raise UnclearError
    of_artisan = copy(arguments)
    of_artisan.operands = arguments.operands[1:]
    return service.found_by(
        lambda inside: laravel.find(inside, of_artisan), call_inside(surroundings.call, service)
    )


def sails_service(call: ProgramCall) -> ComposeService | None:
    """Returns the Compose service in which Laravel Sail runs the call, or None if that cannot be told."""
    if call.analysis.machine is not None:
        return None
    with suppress(*DOUBTS):
        surroundings = Surroundings(call)
        environment = surroundings.get("APP_ENV")
        if environment and surroundings.text(f".env.{environment}") is not None:
            return None
        surroundings.load(".env", overrides=True)
        if not any(map(surroundings.get, _CHOOSING_VARIABLES)):
            compose = ProgramCall(copy(call.analysis), call.origin, call.state, "docker compose exec")
            return service_of(
                ServiceStart(compose, Arguments(), surroundings.get("APP_SERVICE") or "laravel.test")
            )
    return None
