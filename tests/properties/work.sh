# Adds work to the sandbox's project, most of which git could not bring back. It runs in the sandbox.
cd ~/project
mkdir -p data/deep empty/inner lib locked 'odd name' private tools

printf '%s\n' .env data/ '*.key' tools/ > .gitignore
echo old > private/tracked.txt
ln -s src current
git add .
git commit -qm third

# Its .env takes the place of the ignored one.
git switch -qc other
echo theirs > .env
git add --force .env
git commit -qm other
git switch -q main

for file in .env data/rows.csv data/deep/more.log secret.key notes.txt ./-rf locked/read-only.txt \
    lib/mod.py 'odd name/'{'a  b.txt',$'two\nlines',$'latin-\xe9','[é]*'}; do
    printf 'old\n%s\n' "$file" > "$file"
done
: > data/nothing
echo 'staged = 1' >> src/util.py
git add src/util.py
echo 'edited = 1' >> src/util.py
ln notes.txt twin.txt
ln -s nowhere dangling
ln -s rows.csv data/latest
cp /usr/bin/rm tools/remove
cp /usr/bin/cp tools/copy

git -C lib init -q -b main --template=
git -C lib add .
git -C lib commit -qm first
git -C lib branch other
echo 'old = 2' > lib/draft.py

chmod 600 secret.key b.txt
chmod 755 src/main.py
chmod 444 locked/read-only.txt
chmod 555 locked
chmod 700 private
