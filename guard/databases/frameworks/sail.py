"""Finds the database of Laravel Sail, which runs its commands in the Compose service that
APP_SERVICE names.
"""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from guard.analysis.call import ProgramCall
from guard.databases.containers import ServiceStart
from guard.databases.found import DOUBTS, Found, UnclearError
from guard.databases.frameworks import laravel
from guard.databases.services import Service, call_inside, service_of
from guard.databases.surroundings import Surroundings
from guard.programs.options import Arguments

# Each of these gives Sail other files, or another engine.
_CHOOSING_VARIABLES = ("SAIL_FILES", "SAIL_DOCKER_BINARY", "DOCKER_HOST", "DOCKER_CONTEXT")


def find(around: Surroundings, arguments: Arguments) -> list[Found]:
    """Returns the database of `sail artisan ...`, as Laravel finds it inside Sail's service, or raises
    `UnclearError`.
    """
    service = sails_service(around.call)
    if service is None:
        raise UnclearError
    of_artisan = copy(arguments)
    of_artisan.operands = arguments.operands[1:]
    return service.found_by(
        lambda inside: laravel.find(inside, of_artisan), call_inside(around.call, service)
    )


def sails_service(call: ProgramCall) -> Service | None:
    """Returns the Compose service in which Laravel Sail runs the call, or None if that cannot be told."""
    if call.analysis.machine is not None:
        return None
    with suppress(*DOUBTS):
        around = Surroundings(call)
        environment = around.get("APP_ENV")
        if environment and around.text(f".env.{environment}") is not None:
            return None
        around.load(".env", overrides=True)
        if not any(map(around.get, _CHOOSING_VARIABLES)):
            compose = ProgramCall(copy(call.analysis), call.origin, call.state, "docker compose exec")
            return service_of(ServiceStart(compose, Arguments(), around.get("APP_SERVICE") or "laravel.test"))
    return None
