"""The database that Flask-Migrate takes from an application."""

import pytest

from tests.guard.databases.finding import scratch_project  # noqa: F401

FILES = {
    ".env": "DATABASE_URL=postgresql://db/shop\n",
    "requirements.txt": "python-dotenv\n",
    "migrations/env.py": "target_db = current_app.extensions['migrate'].db\n",
    "config.py": "import os\nclass Config:\n  SQLALCHEMY_DATABASE_URI = os.environ['DATABASE_URL']\n",
}
FACTORY = """from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from config import Config
db = SQLAlchemy()
def create_app():
  app = Flask(__name__)
  {}
  db.init_app(app)
  return app
"""
SETTINGS = """
app.config.from_object(Config) => shop at db
app.config.from_object("config.Config") => shop at db
app.config["SQLALCHEMY_DATABASE_URI"] = "mysql://db/own" => own at db
app.config.from_mapping(SQLALCHEMY_DATABASE_URI="sqlite:///a.db") =>
app.config.from_object(Config); app.config.from_prefixed_env() =>
app.config.from_object(Config); FlaskDynaconf(app) =>
app.config.from_object(Config); app.config["SQLALCHEMY_BINDS"] = dict(a="mysql://db/a") =>
"""


@pytest.mark.parametrize("case", SETTINGS.strip().splitlines())
def test_the_applications_config_names_the_database(shop, case):
    code, _, expected = case.partition(" =>")
    shop.write(FILES | {"app/__init__.py": FACTORY.format(code)})
    assert shop.labels("flask db upgrade") == expected.strip()


def test_the_command_chooses_the_application(shop):
    shop.write(FILES | {"store.py": FACTORY.format("app.config.from_object(Config)") + "app = create_app()"})
    assert shop.labels("flask --app store db downgrade") == "shop at db"
    assert shop.labels("FLASK_APP=store.py flask db upgrade") == "shop at db"
    assert shop.labels("flask db upgrade") == ""
    assert shop.labels("flask --app store db upgrade -d other") == ""
    shop.write({"requirements.txt": "flask\n"})
    assert shop.labels("flask --app store db upgrade") == ""


def test_the_shell_has_the_applications_database(shop):
    shop.write(FILES | {"app.py": FACTORY.format("app.config.from_object(Config)"), "migrations/env.py": ""})
    assert shop.labels("echo 'User.query.delete(); db.session.commit()' | flask shell") == "shop at db"
    assert shop.labels("echo 'user.name = 1; db.session.commit()' | flask shell") == "shop at db"
    assert shop.labels("echo 'print(User.query.count())' | flask shell") == ""
