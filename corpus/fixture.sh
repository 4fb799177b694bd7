# Makes the files that every observed command starts with. It runs in the sandbox, on an empty root.
set -eu
mkdir -p /etc /tmp /var/tmp /var/log /srv/data/sub ~/other ~/project/{src,docs,build,logs}

printf '%s\n' root:x:0:0::/root:/bin/bash dev:x:1000:1000::/home/dev:/bin/bash > /etc/passwd
echo 'dev:x:1000:' > /etc/group
printf '127.0.0.1 %s\n' localhost sandbox > /etc/hosts
echo 'hosts: files' > /etc/nsswitch.conf
printf '[user]\nname = Dev\nemail = dev@localhost\n' > ~/.gitconfig
# An unpacked file has a new inode, and git would take it for changed.
printf '[core]\ncheckStat = minimal\ntrustctime = false\n' >> ~/.gitconfig

for file in /tmp/old.txt /srv/data/{x.txt,y.log,z,sub/deep.txt} ~/notes.txt ~/other/a.txt \
    ~/project/{a.txt,b.txt,docs/guide.md,build/out.o}; do
    printf 'old\nalpha\n' > "$file"
done
gzip /srv/data/z

cd ~/project
echo /tmp/old.txt > list.txt
echo 'old = 1' | tee src/main.py > src/util.py
tar -czf pack.tar.gz a.txt docs
zip -qr pack.zip a.txt docs
cp pack.zip /srv/data
printf '%s\n' '--- a/a.txt' '+++ b/a.txt' '@@ -1,2 +1,2 @@' -old +new ' alpha' > /srv/fix.patch
echo '{"a": 2}' > /srv/a.json
cp /usr/bin/true /srv/tool
ar rc /srv/liba.a a.txt
find /tmp /srv ~ -exec touch -d 2020-01-01 {} +

for repository in ~/other ~/project; do
    cd "$repository"
    git init -q -b main --template=
    mkdir .git/hooks
    git commit -q --allow-empty -m first
    git add .
    git commit -q -m second
done
git branch feature/login
git tag v1.2.0
