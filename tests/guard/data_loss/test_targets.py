import json

import pytest

from guard import check


def report(command, **options):
    return check(command, root="/home/dev/project", **options)


@pytest.mark.parametrize(
    ("command", "targets"),
    [
        ("dropdb shop", ["shop"]),
        ("PGHOST=db PGDATABASE=shop psql -c 'truncate t'", ["db/shop"]),
        ("psql -h db postgres -c 'drop database shop'", ["db/shop"]),
        ("psql test <<< '\\c shop\ntruncate t'", ["shop"]),
        ("mysql test -e 'truncate a; use shop; truncate b'", ["test", "shop"]),
        ("mongosh --eval 'db.getSiblingDB(\"shop\").dropDatabase()'", ["shop"]),
        ("psql \"$URL\" -c 'truncate t'", [None]),
        ("psql -c 'truncate t'", [None]),
        ("for v in a b; do docker volume rm -f $v; done", ["a", "b"]),
        ("kubectl -n shop delete pod/a pvc/b", ["shop/pvc/b"]),
        ("aws s3 rb s3://assets --force", ["s3://assets"]),
        ("az storage blob delete --account-name a --container-name c --name b", ["a/c/b"]),
        ("gcloud sql instances delete db --project shop", ["shop/db"]),
        ("cd infra && terraform destroy", ["terraform in /home/dev/project/infra"]),
        ("ssh web docker exec db dropdb shop", ["web:db:shop"]),
        ("ssh web 'rm -rf old ~/older'", ["web:~/old", "web:~/older"]),
    ],
)
def test_the_target(command, targets):
    found = report(command)
    assert [(each.action, each.path, each.target) for each in found.effects if each.action != "write"] == [
        ("destroy", None, target) for target in targets
    ]
    assert [finding.target for finding in found.findings] == targets


def test_the_question_names_the_target_and_a_backup():
    assert report("psql shop -c 'drop table users'").findings[0].message == (
        "psql drops the table users (target: shop). Back it up first with pg_dump."
    )


WITH_PASSWORDS = [
    "psql postgres://app:hunter@db/shop -c 'drop table t'",
    "psql 'postgres://app:hunter/x@y@db/shop' -c 'drop table t'",
    "psql 'postgresql://db/shop?password=hunter' -c 'drop table t'",
    "psql 'host=db password=hunter dbname=shop' -c 'drop table t'",
    "PGPASSWORD=hunter dropdb shop",
    "mysql -uroot -phunter shop -e 'drop table t'",
    "mysql --password=hunter -e 'drop table t'",
    "sqlcmd -U sa -P hunter -Q 'drop table t'",
    "redis-cli -a hunter flushall",
    "redis-cli -u redis://:hunter@cache flushall",
    "mongosh -u app -p hunter shop --eval 'db.t.drop()'",
    "curl -u app:hunter -X DELETE 'https://example.com/a?token=hunter'",
    "az sql db delete --password hunter --name shop",
    "vault --password hunter kv delete secret/a",
    "dotnet ef database drop --connection 'Server=db;Database=shop;Password=hunter'",
    "flyway '-url=jdbc:sqlserver://db;password=hunter' clean",
    "DATABASE_URL=postgres://app:hunter@db/shop npx prisma migrate reset",
    "sshpass -p hunter ssh web rm -rf /srv/app",
    "rclone purge :s3,secret_access_key=hunter:assets",
    """python -c "connect('postgres://app:hunter@db/shop').execute('drop table t')" """,
]


@pytest.mark.parametrize("command", WITH_PASSWORDS)
def test_no_password_is_echoed(command, project):
    for found in (project.check(command), project.check("bash reset.sh", {"reset.sh": command})):
        assert found.verdict == "ask"
        assert "hunter" not in json.dumps(found.to_dict())


def test_nor_is_one_before_a_script(project):
    files = {"package.json": '{"scripts": {"reset": "dropdb shop"}}'}
    message = project.check("PGPASSWORD=hunter npm run reset", files).findings[0].message
    assert ("npm run reset" in message, "hunter" in message) == (True, False)


def test_the_rule_can_be_set_and_a_bounded_loss_only_warns():
    commands = ["dropdb shop", "psql -c 'delete from t where id = 1'"]
    for setting, verdicts in (("block", ["block", "warn"]), ("off", ["allow", "allow"])):
        policy = {"rules": {"data-loss": setting}}
        assert [report(command, policy=policy).verdict for command in commands] == verdicts


def test_a_user_adds_a_program():
    commands = {
        "wipe-*": {"destroys": "wipes a tenant"},
        "sql": {"language": "sql", "operands": "statements"},
    }
    model = {"any_depth": True, "target": "--tenant", "advice": "Export it.", "commands": commands}
    policy = {"programs": {"acme": model}}
    assert report("acme admin wipe-all --tenant t1", policy=policy).findings[0].message == (
        "acme admin wipe-all wipes a tenant (target: t1). Export it."
    )
    verdicts = [
        report(f"acme {rest}", policy=policy).verdict for rest in ("sql 'drop table t'", "admin list")
    ]
    assert verdicts == ["ask", "allow"]
