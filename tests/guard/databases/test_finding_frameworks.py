"""The database that a framework's settings name."""

import pytest

from guard.databases.projects import databases_of
from tests.guard.databases.finding import scratch_project  # noqa: F401

ENV = "DATABASE_URL=postgres://app:hunter2@localhost:5433/shop\nDB_NAME=named\n"
DJANGO = {
    ".env": ENV,
    "manage.py": """import os, sys
def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_.settings")
    try:
        from django.core.management import execute_from_command_line
    except ImportError as error:
        raise ImportError("no Django") from error
    execute_from_command_line(sys.argv)
if __name__ == "__main__":
    main()
""",
    "site_/base.py": """import os, sys
from pathlib import Path
BASE_DIR = Path(__file__).resolve().parent.parent
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": "base", "PASSWORD": secret()},
    "old": {"ENGINE": "django.db.backends.mysql", "NAME": "old", "HOST": "db", "PORT": 3307},
}
""",
}
DJANGO_SETTINGS = """
pass => base at localhost
DATABASES["default"]["NAME"] = os.getenv("DB_NAME", "fallback") => fallback at localhost
import dotenv|dotenv.load_dotenv()|DATABASES["default"]["NAME"] = os.environ["DB_NAME"] => named at localhost
from decouple import config|DATABASES["default"].update(NAME=f"{config('DB_NAME')}_1") => named_1 at localhost
import environ|e = environ.Env()|e.read_env(".env")|DATABASES = {"default": e.db()} => shop at localhost:5433
import environ|env = environ.Env()|env.read_env()|DATABASES = {"default": env.db()} =>
import dj_database_url as d|DATABASES["default"] = d.config(default="mysql://db/x") => x at db
import dj_database_url as d|DATABASES["default"].update(d.config()) => base at localhost
if "test" in sys.argv:|  DATABASES = {} => base at localhost
try:|  from .local import *|except ImportError:|  pass => base at localhost
if on_laptop():|  DATABASES["default"]["HOST"] = "far" =>
if on_laptop():|  DEBUG = True => base at localhost
adjust(DATABASES) =>
exec(open("more.py").read()) =>
DATABASES["default"]["OPTIONS"] = {"service": "live"} =>
for k, v in pairs():|  os.environ[k] = v|DATABASES["default"]["NAME"] = os.getenv("N", "x") =>
def broken( =>
"""
ALEMBIC_ENV = """import os
from alembic import context
from sqlalchemy import engine_from_config
config = context.config
{}
def online():
    engine = engine_from_config(config.get_section(config.config_ini_section, {{}}), prefix="sqlalchemy.")
    with engine.connect() as connection:
        context.configure(connection=connection)
if not context.is_offline_mode():
    online()
"""
PROJECT = DJANGO | {
    "site_/settings.py": "from .base import *\n",
    "site_/lite.py": "from .base import *\n"
    "DATABASES['default'] = {'ENGINE': 'x.sqlite3', 'NAME': BASE_DIR / 'db'}",
    ".env.test": "DATABASE_URL=postgres://localhost/trial\n",
    ".env.local": "DATABASE_URL=postgres://localhost/trial\n",
    ".env.testing": "DB_NAME=trial\n",
    "package.json": '{"scripts": {"reset": "dotenv -e .env.test -- prisma migrate reset"}}',
    "config/database.yml": """default: &default
  adapter: postgresql
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  host: <%= ENV["DB_HOST"] || "db" %>
  password: <%= Rails.application.credentials.password %>
development:
  <<: *default
  database: <%= ENV.fetch("DB_NAME", "dev") %>
test:
  <<: *default
  database: trial
staging:
  <<: *default
  database: <%= Settings.name %>
lite:
  adapter: sqlite3
  database: storage/dev.sqlite3
""",
    "prisma/schema.prisma": 'datasource db {\n  provider = "postgresql"\n  url = env("DATABASE_URL")\n}\n',
    "lite/schema.prisma": 'datasource db {\n  provider = "sqlite"\n  url = "file:./dev.db"\n}\n',
    "seven.ts": """import "dotenv/config";
import { defineConfig, env } from "prisma/config";
export default defineConfig({ schema: "prisma/schema.prisma", datasource: { url: env("DATABASE_URL") } });
""",
    "drizzle.config.ts": """import type { Config } from "drizzle-kit"
const url = process.env.DATABASE_URL!
export default { dialect: "postgresql", dbCredentials: { url }, tablesFilter: ["a_*"] } satisfies Config
""",
    "knexfile.js": """require("dotenv").config();
const shared = { client: "pg", pool: { afterCreate: (c, done) => { done(); } } };
module.exports = {
  // The usual one.
  development: { ...shared, connection: { database: `${process.env.DB_NAME || "x"}_dev`, port: 5433 } },
  staging: { ...shared, connection: async () => fetchIt() },
  lite: { client: "sqlite3", connection: { filename: "./dev.sqlite3" } },
};
""",
    "unloaded.js": "module.exports = {client: 'pg', connection: process.env.DATABASE_URL || 'pg://db/x'}",
    "config/database.php": """<?php
use Illuminate\\Support\\Str;
return [
    'default' => env('DB_CONNECTION', 'mysql'),
    'connections' => [
        'sqlite' => ['driver' => 'sqlite', 'database' => env('DB_FILE', database_path('database.sqlite'))],
        'mysql' => [
            'driver' => 'mysql', 'url' => env('DB_URL'), 'host' => env('DB_HOST', '127.0.0.1'),
            'database' => env('DB_NAME', 'laravel'), 'unix_socket' => env('DB_SOCKET', ''),
            'options' => extension_loaded('pdo_mysql') ? array_filter([PDO::CA => env('CA')]) : [],
        ],
    ],
    'redis' => ['prefix' => Str::slug(env('APP_NAME'), '_').'_database_'],
];
""",
    "alembic.ini": "[alembic]\nscript_location = %(here)s/plain\nsqlalchemy.url = postgresql+psycopg://db/ini\n"
    "[own]\nscript_location = own\nsqlalchemy.url = postgresql://db/ini\n"
    "[odd]\nscript_location = odd\nsqlalchemy.url = postgresql://db/ini\n",
    "plain/env.py": ALEMBIC_ENV.format(""),
    "own/env.py": ALEMBIC_ENV.format(
        "from conf import settings\nconfig.set_main_option('sqlalchemy.url', settings.database_url)"
    ),
    "odd/env.py": ALEMBIC_ENV.format("config.set_main_option('sqlalchemy.url', vault.url())"),
    "conf.py": """from pydantic_settings import BaseSettings, SettingsConfigDict
class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_file=".env")
    database_url: str = "postgresql://db/fallback"
settings = Settings()
""",
}
COMMANDS = """
python manage.py migrate => base at localhost
cd config && uv run ../manage.py flush --database old => old at db:3307
python manage.py migrate --plan =>
python manage.py shell -c 'User.objects.create(name="a")' => base at localhost
python manage.py shell -c 'print(User.objects.count())' =>
python manage.py shell -c 'User.objects.all().delete()' => base at localhost
python -c 'import django; django.setup(); from a import U; U.objects.all().delete()' => base at localhost
python -c 'import psycopg; psycopg.connect("postgres://db/x").execute("drop table t")' => x at db
cp conf.py site_/settings.py && python manage.py migrate =>
docker compose exec web python manage.py migrate =>
bin/rails db:migrate => dev at db
bundle exec rake db:drop => dev at db, trial at db
rails db:reset RAILS_ENV=test => trial at db
DATABASE_URL=postgres:///other rails db:drop => other at db
RAILS_ENV=staging rails db:migrate =>
rails runner 'User.delete_all' => dev at db
npx prisma migrate dev => shop at localhost:5433
npm run reset => trial at localhost
npx prisma db push --config seven.ts => shop at localhost:5433
DATABASE_URL=$OTHER npx prisma migrate dev =>
npx drizzle-kit push => shop at localhost:5433
npx knex migrate:latest => named_dev at localhost:5433
npx knex migrate:latest --env staging =>
php artisan migrate:fresh => named at 127.0.0.1
php artisan migrate --env=testing => trial at 127.0.0.1
php artisan queue:clear =>
./vendor/bin/sail artisan migrate =>
alembic upgrade head => ini at db
alembic -n own downgrade base => shop at localhost:5433
alembic -n odd upgrade head =>
with-live-settings prisma migrate reset =>
env $(cat live.vars) prisma migrate reset =>
source ~/.liverc && prisma migrate reset =>
source .venv/bin/activate && python manage.py flush => base at localhost
source .venv/bin/activate && export $(cat live.vars) && prisma migrate reset =>
eval "$(direnv export bash)"; prisma migrate reset =>
source .venv/bin/activate; set -a; source .env.test; prisma migrate reset => trial at localhost
echo User.delete_all | rails console staging =>
npx knex migrate:latest --knexfile unloaded.js =>
bunx prisma migrate reset =>
rails runner -e staging 'Rake::Task["db:drop"].invoke' =>
python manage.py dbshell -- -c 'drop table t' => base at localhost
python manage.py dbshell -- -d other -c 'drop table t' =>
dbmate up => shop at localhost:5433
"""


@pytest.mark.parametrize("case", DJANGO_SETTINGS.strip().splitlines())
def test_djangos_settings_are_read_as_python_would(shop, case):
    code, _, expected = case.partition(" =>")
    shop.write(DJANGO | {"site_/settings.py": "from .base import *\n" + code.replace("|", "\n")})
    assert shop.labels("python manage.py migrate") == expected.strip()


@pytest.mark.parametrize("case", COMMANDS.strip().splitlines())
def test_a_tool_has_the_database_of_its_settings(shop, case):
    command, _, expected = case.partition(" =>")
    shop.write(PROJECT)
    report = shop.check(command)
    assert ", ".join(use.address.label for use in report.databases) == expected.strip()
    targets = tuple(finding.target for finding in report.findings if finding.rule == "data-loss")
    assert all(use.targets == targets for use in report.databases)


def test_a_console_that_picks_another_database_is_tied_to_none(shop):
    shop.write(PROJECT)
    report = shop.check("""python manage.py shell -c 'User.objects.using("old").all().delete()'""")
    assert report.verdict == "ask"
    assert not any(use.targets for use in report.databases)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("python manage.py flush --settings site_.lite", "db"),
        ("RAILS_ENV=lite rails db:drop", "storage/dev.sqlite3"),
        ("npx prisma migrate reset --schema lite/schema.prisma", "lite/dev.db"),
        ("npx knex migrate:rollback --all --env lite", "dev.sqlite3"),
        ("php artisan migrate:fresh --database sqlite", "database/database.sqlite"),
    ],
)
def test_an_sqlite_file_in_the_project_is_only_a_file(shop, command, file):
    shop.write(PROJECT)
    report = shop.check(command)
    assert (report.verdict, report.outward, report.databases) == ("allow", (), ())
    assert any(effect.path.endswith(f"/shop/{file}") for effect in report.effects)


def test_an_sqlite_file_elsewhere_still_asks(shop):
    shop.write(PROJECT)
    assert shop.check("DATABASE_URL=file:../../live.db npx prisma migrate reset").verdict == "ask"


def test_a_project_lists_its_databases_with_their_passwords(shop):
    shop.write(PROJECT)
    passwords = {address.name: password for address, password in databases_of(str(shop.root))}
    assert passwords.keys() == {"base", "dev", "shop", "named", "ini", "named_dev", "trial"}
    assert passwords["shop"] == "hunter2"


@pytest.mark.parametrize(
    ("loader", "expected"),
    [
        ("process.loadEnvFile()", "shop at localhost:5433"),
        ("process.loadEnvFile('other.env')", "other at db"),
        ("if (isLocal()) process.loadEnvFile()", ""),
        ("loadEnvFile('other.env')", ""),
    ],
)
def test_node_loads_an_env_file_by_itself(shop, loader, expected):
    knexfile = f"{loader};\nmodule.exports = {{ client: 'pg', connection: process.env.DATABASE_URL }};"
    shop.write({".env": ENV, "other.env": "DATABASE_URL=postgres://db/other\n", "knexfile.js": knexfile})
    assert shop.labels("npx knex migrate:latest") == expected


@pytest.mark.parametrize(
    ("adapter", "expected"),
    [("new PrismaPg({ connectionString: 'postgres://db/other' })", "other at db"), ("ownAdapter()", "")],
)
def test_an_adapter_takes_the_place_of_the_url_in_a_prisma_schema(shop, adapter, expected):
    config = f"export default defineConfig({{ engine: 'js', adapter: async () => {adapter} }});"
    schema = 'datasource db {\n  url = "postgres://localhost/unused"\n}\n'
    shop.write({"prisma.config.ts": config, "prisma/schema.prisma": schema})
    assert shop.labels("npx prisma migrate deploy") == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("type: 'postgres', url: process.env.DATABASE_URL, entities: [User]", "shop at db"),
        ("type: 'mysql', host: 'db', port: 3307, username: 'dev', database: 'own'", "own at db:3307"),
        ("type: 'postgres', url: process.env.DATABASE_URL, database: 'own'", ""),
        ("type: 'postgres', database: 'own', extra: {host: 'far'}", ""),
        ("type: 'postgres', database: 'own', replication: {}", ""),
        ("...load()", ""),
    ],
)
def test_typeorm_has_the_database_of_its_data_source(shop, options, expected):
    source = f"import 'dotenv/config'\nexport const source = new DataSource({{{options}}})\n"
    shop.write({".env": "DATABASE_URL=postgres://db/shop\n", "src/source.ts": source})
    assert shop.labels("npx typeorm-ts-node-commonjs migration:run -d src/source.ts") == expected
    assert shop.labels("npx mikro-orm migration:up -d src/source.ts") == ""


def test_rails_names_none_where_the_dotenv_gem_takes_other_files(shop):
    settings = "development:\n  adapter: postgresql\n  database: <%= ENV['NAME'] %>\n"
    shop.write({"Gemfile": "gem 'dotenv-rails'", ".env": "NAME=shop", "config/database.yml": settings})
    assert shop.labels("rake db:migrate") == "shop at localhost"
    assert shop.labels("rake db:migrate default") == ""
    shop.write({"config/application.rb": "config.dotenv.files = ['.env.other']"})
    assert shop.labels("rake db:migrate") == ""
