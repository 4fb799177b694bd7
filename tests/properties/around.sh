# After work.sh: a linked work tree, a stash, and scratch work in the temp folder. It runs in the sandbox.
mkdir -p ~/.config/ringfence /tmp/work/deep
echo '{"taskTracker": {"undoable": "allow"}}' > ~/.config/ringfence/settings.json
echo old | tee /tmp/work/a.txt > /tmp/work/deep/b.txt
ln -s ~/notes.txt /tmp/work/out

cd ~/project
git clone -q --no-hardlinks --template= . /tmp/scratch
git -C /tmp/scratch branch -q other origin/other
git worktree add -q -b linked ../linked
for tree in ~/linked /tmp/scratch; do
    cd "$tree"
    echo stashed > b.txt
    git stash -q
    echo staged > docs/guide.md
    git add docs
    echo old by hand | tee .env a.txt > draft.txt
done
