"""What a question about a deploy says. corpus/cases/deploys.txt has which commands ask."""

import json
from pathlib import Path

import pytest

from ringfence import check

ROOT = "/home/dev/shop"


@pytest.mark.parametrize(
    ("wanted", "installed", "asks"),
    [("^3.90.0", "", True), ("^4.0.0", "", False), ("latest", "3.114.0", True), ("^3.0.0", "4.1.0", False)],
)
def test_the_projects_wrangler_decides_whether_a_key_is_remote(
    tmp_path: Path, wanted: str, installed: str, asks: bool
) -> None:
    (tmp_path / "package.json").write_text(json.dumps({"devDependencies": {"wrangler": wanted}}))
    if installed:
        folder = tmp_path / "node_modules" / "wrangler"
        folder.mkdir(parents=True)
        (folder / "package.json").write_text(json.dumps({"version": installed}))
    delete = "kv key delete cart --binding KV"
    assert bool(check(f"npx wrangler {delete}", root=str(tmp_path)).findings) == asks
    assert not check(f"npx wrangler@latest {delete}", root=str(tmp_path)).findings


@pytest.mark.parametrize(
    ("command", "target", "advice"),
    [
        ("fly deploy -a shop", "shop", "Deploy to a preview"),
        ("vercel --prod --token hunter2", f"vercel in {ROOT}", "Deploy to a preview"),
        ("cap production deploy", "production", "Deploy to a preview"),
        (
            "gcloud run deploy web --project shop --set-env-vars KEY=hunter2",
            "shop/web",
            "Deploy to a preview",
        ),
        ("terraform -chdir=infra apply -auto-approve", f"terraform in {ROOT}/infra", "Show the user a plan"),
        ("pulumi up -y -s prod", "prod", "Show the user a plan"),
        ("aws s3 cp a.pdf s3://files/a.pdf --acl public-read", "s3://files/a.pdf", "Grant access"),
        ("aws ses send-email --to ann@shop.example", "ann@shop.example", "Show the user the text"),
        ("stripe refunds create --api-key sk_live_hunter2", "refunds", "Try it in test mode"),
    ],
)
def test_a_question_has_a_target_and_advice_that_fits(command: str, target: str, advice: str) -> None:
    (finding,) = check(command, root=ROOT, home="/home/dev").findings
    assert (finding.rule, finding.target) == ("irreversible", target)
    assert f"). {advice}" in finding.message
    assert "hunter2" not in finding.message


@pytest.mark.parametrize(
    "command",
    [
        "vercel deploy",
        "fly deploy -a shop-staging",
        "cap staging deploy",
        "terraform apply next.plan",
        "wrangler pages deploy dist --branch fix",
        "awslocal s3api put-bucket-acl --bucket b --acl public-read",
    ],
)
def test_a_trial_is_silent_and_still_listed(command: str) -> None:
    report = check(command, root=ROOT, home="/home/dev")
    assert not report.findings
    assert [act.kind for act in report.outward] == ["service"]


@pytest.mark.parametrize(("principal", "rules"), [("*", ["irreversible"]), ({"AWS": "123456789012"}, [])])
def test_a_policy_is_read_from_its_file(tmp_path: Path, principal: object, rules: list[str]) -> None:
    policy = {"Statement": [{"Effect": "Allow", "Principal": principal}]}
    (tmp_path / "policy.json").write_text(json.dumps(policy))
    report = check("aws s3api put-bucket-policy --bucket b --policy file://policy.json", root=tmp_path)
    assert [finding.rule for finding in report.findings] == rules


def test_heroku_names_the_app_that_follows_the_command() -> None:
    (finding,) = check("heroku run 'dropdb carts' -a shop", root=ROOT, home="/home/dev").findings
    assert finding.target == "shop:carts"


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("argocd app sync shop --auth-token abcdef --prune", "shop"),
        ("argocd app sync --strategy hook shop --prune", "shop"),
        ("vapor deploy --build-option no-cache production", "production"),
        ("vapor database:delete-proxy shop", "shop"),
        ("gcloud sql instances delete shop --billing-project other", "shop"),
    ],
)
def test_an_options_value_is_no_part_of_the_target(tmp_path, command, target):
    assert [finding.target for finding in check(command, root=tmp_path).findings] == [target]
