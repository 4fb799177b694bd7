"""A project's own scripts and tasks have their database saved, and ask nothing."""

import pytest

from guard.databases.projects import databases_in_code
from tests.guard.databases.finding import scratch_project  # noqa: F401

_DJANGO = 'import os, django\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "conf.settings")\n'
_FILES = {
    ".env": "DATABASE_URL=postgresql://localhost/shop\n",
    "manage.py": _DJANGO,
    "conf/settings.py": 'DATABASES = {"default": {"ENGINE": "django.db.backends.mysql", "NAME": "shop"}}',
    "reset.py": _DJANGO + "django.setup()\nCustomer.objects.all().delete()\n",
    "count.py": _DJANGO + "django.setup()\nprint(Customer.objects.count())\n",
    "store.py": 'import os\ndb = create_engine(os.environ["DATABASE_URL"])\nSession = sessionmaker(db)\n',
    "fill.py": "import sqlalchemy\nfrom store import Session\nwith Session() as s:\n    s.add(A())\n",
    "knexfile.js": "module.exports = {development: {client: 'pg', connection: process.env.DATABASE_URL}}",
    "db.js": "const config = require('./knexfile')\nmodule.exports = require('knex')(config.development)",
    "reset.js": "const db = require('./db'); db('customers').truncate()",
    "count.js": "const db = require('./db'); db('customers').count().then(() => db.destroy())",
    "serve.js": "const db = require('./db'); app.post('/', () => db('a').insert({})); app.listen(80)",
    "config/database.yml": "development:\n  adapter: postgresql\n  database: shop\n",
    "lib/tasks/data.rake": "namespace :data do\n  task reseed: :environment do\n  end\nend\n",
}


@pytest.mark.parametrize(
    "command",
    ["python reset.py", "python fill.py", "python manage.py reseed", "node reset.js", "rake data:reseed"],
)
def test_what_writes_names_its_database(shop, command):
    shop.write(_FILES)
    report = shop.check(command)
    assert [use.address.name for use in report.databases] == ["shop"]
    assert not report.findings


@pytest.mark.parametrize(
    "command",
    ["python count.py", "python manage.py runserver", "node count.js", "node serve.js", "rails routes"],
)
def test_what_reads_or_serves_names_none(shop, command):
    shop.write(_FILES)
    assert not shop.labels(command)


def test_the_loss_of_inline_code_lies_in_the_database_of_its_module(shop):
    shop.write(_FILES)
    report = shop.check("""node -e "const db = require('./db'); db('customers').del()" """)
    [finding], [use] = report.findings, report.databases
    assert (use.address.name, use.targets) == ("shop", (finding.target,))


_UNUSUAL = {
    "kit/vault.py": 'engine = create_engine("postgresql://dev:hunter2@db/shop")\nSession = maker(engine)\n',
    "fill.py": "from kit.vault import Session\nwith Session() as s:\n    s.add(A())\n    s.commit()\n",
    "tests/test_a.py": "from kit.vault import engine\ndef test_it():\n    Base.metadata.drop_all(engine)\n",
    "kit/vault.js": "module.exports = new (require('pg').Pool)({connectionString: 'postgres://db/shop'})",
    "fill.js": "require('./kit/vault').query('insert into a values (1)')",
}


@pytest.mark.parametrize("command", ["python fill.py", "pytest", "node fill.js"])
def test_imports_lead_to_a_module_of_any_name(shop, command):
    shop.write(_UNUSUAL)
    assert shop.labels(command) == "shop at db"


def test_an_undo_finds_the_password_in_such_a_module(shop):
    shop.write(_UNUSUAL)
    assert "hunter2" in [password for _, password in databases_in_code(str(shop.root))]


_SCRIPTS = """
ruby: require_relative "../config/environment"; User.delete_all => shop at localhost
ruby: require File.expand_path("../config/environment", __dir__); User.create!(a: 1) => shop at localhost
ruby: require File.expand_path("../../config/environment", __FILE__); User.delete_all => shop at localhost
ruby: require "./config/environment"; User.delete_all => shop at localhost
ruby: require_relative "../config/environment"; puts User.count =>
ruby: require_relative "../../config/environment"; User.delete_all =>
ruby: ENV["RAILS_ENV"] ||= "production"; require_relative "../config/environment"; User.delete_all =>
ruby: require "pg"; PG.connect(host: "db", dbname: "own").exec("TRUNCATE a") => own at db
ruby: require "pg"; PG.connect(host: ARGV[0], dbname: "own").exec("TRUNCATE a") =>
ruby: Mysql2::Client.new(host: "db", database: "own").query("TRUNCATE a") => own at db
php: $app = require __DIR__.'/../bootstrap/app.php'; User::truncate(); => store at db:3306
php: $app = require __DIR__.'/../bootstrap/app.php'; config(['a' => 1]); User::truncate(); =>
php: $p = new PDO("pgsql:host=db;dbname=own", "dev", "hunter2"); $p->exec("TRUNCATE a"); => own at db
php: $p = new PDO('mysql:host=db;port=3307;dbname=own'); $p->exec("INSERT INTO a SET b=1"); => own at db:3307
php: $p = new PDO("pgsql:host=$host;dbname=own"); $p->exec("TRUNCATE a"); =>
"""


@pytest.mark.parametrize("case", _SCRIPTS.strip().splitlines())
def test_a_script_boots_its_framework_or_has_one_connection(shop, case):
    script, _, expected = case.rpartition(" =>")
    program, _, code = script.partition(": ")
    laravel = {"artisan": "<?php", ".env": "DB_CONNECTION=mysql\nDB_HOST=db\nDB_DATABASE=store\n"}
    shop.write(_FILES | laravel | {"scripts/fix": f"<?php {code}" if program == "php" else code})
    assert shop.labels(f"{program} scripts/fix") == expected.strip()


@pytest.mark.parametrize(
    ("command", "is_saved"),
    [
        ("""python manage.py shell -c "exec(open('fill.py').read())" """, True),
        ("python manage.py shell -c 'from shop.seeds import fill; fill()'", True),
        ("python manage.py shell -c 'import json, fill'", True),
        ("""rails runner 'load "db/fill.rb"' """, True),
        ("rails runner 'Filler.call'", True),
        (
            "python manage.py shell -c 'import json; from shop.models import A, B; print(A.objects.count())'",
            False,
        ),
        ("rails runner 'puts User.count'", False),
    ],
)
def test_a_console_that_runs_unseen_code_has_its_database_saved(shop, command, is_saved):
    shop.write(_FILES)
    report = shop.check(command)
    assert bool(report.databases) == is_saved
    assert report.verdict == "allow"


_FROM_ENV = "{host: process.env.DB_HOST, port: process.env.DB_PORT, database: process.env.DB_NAME}"


@pytest.mark.parametrize(
    ("connecting", "label"),
    [
        (f"const c = await require('mysql2/promise').createConnection({_FROM_ENV})", "own at db:7"),
        (f"const {{Client}} = require('pg'); const c = new Client({_FROM_ENV}); c.connect()", "own at db:7"),
        ("const c = require('mysql2').createConnection({host: process.argv[2], database: 'own'})", None),
    ],
)
def test_the_loss_of_a_script_lies_in_the_database_of_its_driver(shop, connecting, label):
    script = f"require('dotenv').config();(async () => {{{connecting}; await c.query('DELETE FROM a')}})()"
    shop.write({".env": "DB_HOST=db\nDB_PORT=7\nDB_NAME=own\n", "wipe.js": script})
    report = shop.check("node wipe.js")
    [finding] = report.findings
    tied = [use.address.label for use in report.databases if finding.target in use.targets and use.acts]
    assert tied == ([label] if label else [])
