"""The database of a framework that runs in a Compose service."""

import pytest

from guard.databases.projects import databases_of
from guard.databases.uses import Address
from tests.guard.databases.finding import scratch_project  # noqa: F401

COMPOSE = """
x-app: &app
  build: .
  volumes: [".:/app", "/app/node_modules"]
services:
  db: {image: postgres}
  apart: {image: postgres, networks: [back]}
  web:
    <<: *app
    env_file: web.env
    environment:
      DATABASE_URL: postgres://app:hunter2@db:5432/${NAME:-fallback}
  filed: {<<: *app, env_file: [.env, web.env]}
  plain: {<<: *app}
  baked: {build: ., env_file: web.env}
  foreign: {image: acme/app, working_dir: /app, volumes: [".:/app"], env_file: web.env}
  stock: {image: "node:22", working_dir: /app, volumes: [".:/app"], environment: [DATABASE_URL=mysql://db/$NAME]}
  entered: {<<: *app, env_file: web.env, entrypoint: ./enter.sh}
  staged: {<<: *app, build: {context: ., target: live}}
  renamed: {<<: *app, env_file: web.env, extra_hosts: ["db:10.0.0.9"]}
  laravel.test: {<<: *app, extra_hosts: ["host.docker.internal:host-gateway"]}
"""
FILES = {
    "compose.yaml": COMPOSE,
    "other.yml": "services: {web: {environment: [DATABASE_URL=postgres://db/other]}}",
    "Dockerfile": "FROM python:3 AS base\nWORKDIR /app\n"
    "FROM base AS live\nENV A=1 \\\n  DATABASE_URL=postgres://db/built\nFROM base\n",
    ".env": "NAME=shop\nDATABASE_URL=postgres://localhost/outside\n"
    "DB_CONNECTION=mysql\nDB_HOST=db\nDB_DATABASE=sailing\n",
    "web.env": "DATABASE_URL=postgres://db/filed\n",
    "artisan": "<?php",
    "package.json": '{"scripts": {"reset": "prisma migrate reset", "fresh": "php artisan migrate:fresh",'
    ' "build": "rm -rf dist && mkdir dist"}}',
    "Makefile": "reset:\n\tpython manage.py flush\n",
    "reset.sh": "#!/bin/sh\npython manage.py flush\n",
    "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')",
    "settings.py": "import dj_database_url\nDATABASES = {'default': dj_database_url.config()}",
    "prisma/schema.prisma": 'datasource db {\n  url = env("DATABASE_URL")\n}',
}
COMMANDS = """
docker compose exec web python manage.py migrate => shop at db
docker-compose exec -T web sh -c 'python manage.py flush' => shop at db
docker compose run --rm web npx prisma migrate reset => shop at db
cd prisma && docker compose exec web python manage.py flush => shop at db
docker compose -f compose.yaml -f other.yml exec web python manage.py flush => other at db
docker compose --env-file web.env run web python manage.py flush => fallback at db
NAME=typed docker compose run web python manage.py flush => typed at db
NAME=typed docker compose exec web python manage.py flush =>
docker compose exec -e DATABASE_URL=postgres://db/given web python manage.py flush => given at db
docker compose exec -e DATABASE_URL=postgres://far/shop web python manage.py flush =>
docker compose exec -e DATABASE_URL=postgres://db.test/shop web python manage.py flush => shop at db.test
docker compose exec -e DATABASE_URL=postgres://apart/shop web python manage.py flush =>
docker compose exec -e DATABASE_URL=$LIVE web python manage.py flush =>
docker compose exec web env DATABASE_URL=$NAME python manage.py flush =>
docker compose exec web npx prisma db push --url $DATABASE_URL =>
docker compose exec web sh -c 'cp a.py settings.py; python manage.py flush' =>
docker compose exec web sh -c '. ./live.sh; python manage.py flush' =>
docker compose exec web sh -c 'cd prisma; python manage.py flush' =>
docker compose exec web doppler run -- python manage.py flush =>
docker compose exec web dotenv -e web.env -o -- npx prisma migrate reset => filed at db
docker compose run -v ./old:/app web python manage.py flush =>
docker compose run -p 80:80 web python manage.py flush =>
docker -H ssh://far compose exec web python manage.py flush =>
COMPOSE_FILE=other.yml docker compose run web python manage.py flush =>
cp other.yml compose.yaml; docker compose run web python manage.py flush =>
ssh far docker compose exec web python manage.py flush =>
docker compose exec filed python manage.py flush => filed at db
docker compose exec plain npx prisma migrate reset =>
docker compose exec baked python manage.py flush =>
docker compose exec foreign python manage.py flush => filed at db
docker compose run foreign python manage.py flush =>
docker compose exec stock npx prisma migrate reset => shop at db
docker compose exec entered python manage.py flush => filed at db
docker compose run entered python manage.py flush =>
docker compose exec staged python manage.py flush => built at db
docker compose exec renamed python manage.py flush =>
docker compose exec web npm run reset => shop at db
docker compose run --rm web make reset => shop at db
docker compose exec -w /app/prisma web npm run reset => shop at db
docker compose exec web sh -c 'cd prisma && cd .. && ./reset.sh' => shop at db
docker compose exec baked npm run reset =>
sail php artisan migrate:fresh => sailing at db
sail npm run fresh => sailing at db
./vendor/bin/sail artisan migrate:fresh => sailing at db
DB_DATABASE=typed sail artisan migrate:fresh => sailing at db
SAIL_FILES=other.yml sail artisan migrate:fresh =>
"""


@pytest.mark.parametrize("case", COMMANDS.strip().splitlines())
def test_a_service_has_the_database_of_its_compose_file(shop, case):
    command, _, expected = case.partition(" =>")
    shop.write(FILES)
    report = shop.check(command)
    assert ", ".join(use.address.label for use in report.databases) == expected.strip()
    targets = tuple(finding.target for finding in report.findings if finding.rule == "data-loss")
    assert all(use.targets == targets for use in report.databases)


@pytest.mark.parametrize(
    "command",
    [
        "docker compose exec web npm run build",
        "docker compose exec web sh -c 'cd /var/cache; rm -rf data'",
        "docker compose exec -w /data web sh -c 'cd /tmp; rm x'",
    ],
)
def test_everyday_work_in_a_service_does_not_ask(shop, command):
    shop.write(FILES)
    assert not shop.check(command).findings


def test_a_change_to_the_mounted_project_is_no_outward_act(shop):
    shop.write(FILES)
    assert not shop.check("docker compose exec web npm run build").outward
    assert shop.check("docker compose exec web rm -rf /opt/tool").outward


def test_a_data_folder_that_is_not_mounted_still_counts(shop):
    shop.write(FILES)
    (finding,) = shop.check("docker compose exec web sh -c 'cd /var/lib/postgresql && rm -rf data'").findings
    assert finding.target == "web:/var/lib/postgresql/data"


def test_the_address_leads_into_the_databases_service(shop):
    shop.write(FILES)
    (use,) = shop.check("docker compose -p dev run --rm -u app web python manage.py migrate").databases
    container = ("docker", "compose", "-p", "dev", "exec", "-T", "db")
    assert use.address._replace(folder="") == Address(
        "postgresql", "127.0.0.1", 5432, "shop", "app", container
    )
    assert use.address.folder.endswith("/shop")
    assert use.password == "hunter2"


def test_a_running_container_has_to_have_the_variables_that_were_read(shop):
    shop.write(FILES)
    (use,) = shop.check("sail artisan migrate").databases
    (premises,) = use.premises
    # Laravel takes these from `.env` only if the container lacks them.
    assert {("DB_HOST", None), ("DB_DATABASE", None)} <= set(premises.variables)
    assert (premises.service, premises.folder, premises.host) == ("laravel.test", "/app", "db")
    (use,) = shop.check("docker compose run web python manage.py migrate").databases
    assert not use.premises


def test_a_password_that_only_the_compose_file_has_is_found_again(shop):
    shop.write(FILES)
    (use,) = shop.check("docker compose exec web python manage.py migrate").databases
    assert (use.address, "hunter2") in databases_of(str(shop.root))


@pytest.mark.parametrize(
    ("override", "expected"),
    [(FILES["other.yml"], "other at db"), ("services: {web: {environment: !reset []}}", ""), ("[", "")],
)
def test_an_override_file_counts(shop, override, expected):
    shop.write(FILES | {"compose.override.yml": override})
    assert shop.labels("docker compose exec web python manage.py migrate") == expected
