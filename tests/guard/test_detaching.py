"""Whether a command leaves something running."""

import pytest

from guard import check

ROOT = "/home/dev/project"
DETACHING = [
    "make &",
    "make & ls",
    "nohup make >log 2>&1 &",
    "coproc make",
    "setsid make",
    "sudo setsid -f make",
    "make & disown; wait",
    "make &!\nwait",
    "make &|\nwait",
    "tmux new -d make",
    "screen -dmS build make",
    "wget -b https://example.com/a",
    "bash -c 'make &'; wait",
    "eval 'make &'",
    "f() { make & }; f",
    "f() { (make & return; wait); }; f",
    "x=$(make >log &); wait",
    "(make &); wait",
    "{ make & } | cat; wait",
    "{ make & } & wait",
    "make & (wait)",
    "make & wait | cat",
    "wait; make &",
    "make & test -f a && wait",
    "make & test -f a || exit; wait",
    "make & exec ls; wait",
    "make a & make b & wait $!",
    "make a & make b & wait -n",
    "make & wait 1",
    'make & wait "$OTHER"',
    "wait() { :; }; make & wait",
    "while read -r x; do make $x & done; wait $!",
    "trap 'make &' EXIT",
    "echo 'make &' >a.sh; sh a.sh",
    "cat <<E\n$(make &)\nE",
    "find . -exec sh -c 'make &' ';'",
    "python -c 'import os; os.system(\"make &\")'",
    "pwsh -c 'Start-Job { make }'",
    "cmd /c start make",
    "echo 'open",
    "bash -c 'make; fi'",
]
STAYING = [
    "make",
    "sed -i 's/b/& x/' a.txt b.txt",
    'curl "https://example.com/?a=1&b=2" -o a',
    r"echo a \& b",
    "make && ls",
    "make >log 2>&1",
    "make &>log",
    "make |& cat",
    "echo $((5 & 1))",
    "case a in a) ls ;& b) ls ;; esac",
    "make # &",
    "cat >a.sh <<'E'\nmake &\nsetsid make\nE",
    "grep setsid a.txt",
    "nohup make",
    "setsid --wait make",
    "unbuffer make",
    "tmux ls",
    "ssh host 'make &'",
    "f() { make & }",
    "make & wait",
    "coproc make; wait",
    "make & wait $!",
    "make & wait %1",
    "make & wait -n",
    "make & ls | (cat); wait",
    'make a & a=$!; make b & b=$!; wait "$a"; wait "$b"',
    "for x in *; do make $x & done; wait",
    "while read -r x; do make $x & wait $!; done",
    "f() { make & }; f; wait",
    "eval 'make &'; wait",
    "bash -c 'make & wait'",
    "(make & wait)",
]
POWERSHELL_DETACHING = [
    "make &",
    "Start-Job { make }",
    "sajb { make }",
    "Start-ThreadJob { make }",
    "Start-Process make",
    "start make -Wait:$false",
    "Start-Process make -Wait:$env:WAIT",
    "1..3 | ForEach-Object -Parallel { make } -AsJob",
    "function f { Start-Job { make } }; f",
    "Invoke-Expression 'make &'",
    "cmd /c start /b make",
    "cmd /c start make /wait",
    "bash -c 'make &'",
    "if (",
]
POWERSHELL_STAYING = [
    "& make",
    "& { make }",
    "make && ls",
    "make 2>&1",
    "Write-Output 'a & b, Start-Job'",
    "Start-Process make -Wait",
    "cmd /c 'make & dir'",
    "cmd /c start /wait make",
    "cmd /c 'start \"\" /b /WAIT make'",
]


@pytest.mark.parametrize("parser", ["lark", "bashlex"])
@pytest.mark.parametrize("command", DETACHING + STAYING)
def test_bash(command, parser):
    assert check(command, root=ROOT, policy={"parser": parser}).detaches is (command in DETACHING)


@pytest.mark.parametrize("command", POWERSHELL_DETACHING + POWERSHELL_STAYING)
def test_powershell(command):
    report = check(command, root="C:\\project", shell="powershell")
    assert report.to_dict()["detaches"] is (command in POWERSHELL_DETACHING)


def test_a_users_model_can_detach():
    assert check("serve", root=ROOT, policy={"programs": {"serve": {"detaches": True}}}).detaches


def test_a_disabled_rule_hides_no_job():
    report = check("# ringfence: disable=external-write\ntouch /srv/a &", root=ROOT, script="a.sh")
    assert (report.findings, report.detaches) == ([], True)
