# Makes the files that every observed command starts with. It runs in the sandbox, on an empty root.
set -eu
mkdir -p /etc /tmp /var/tmp /var/log /srv/data/sub ~/other ~/project/{src,docs,build,logs}

echo 'dev:x:1000:1000::/home/dev:/bin/bash' > /etc/passwd
echo 'dev:x:1000:' > /etc/group
echo '127.0.0.1 localhost' > /etc/hosts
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
find /tmp /srv ~ -exec touch -d 2020-01-01 {} +

for repository in ~/other ~/project; do
    cd "$repository"
    git init -q -b main --template=
    mkdir .git/hooks
    git commit -q --allow-empty -m first
    git add .
    git commit -q -m second
done
