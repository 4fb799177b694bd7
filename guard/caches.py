"""Lists the folders in which programs keep what they can fetch or build again."""

# These paths are relative to the home folder.
CACHES = """.cache Library/Caches Library/Developer/Xcode/DerivedData .npm .pnpm-store .node-gyp
.local/share/pnpm/store .yarn/cache .yarn/berry/cache .bun/install/cache .cargo/registry .cargo/git go/pkg/mod
.m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .gradle/daemon .ivy2/cache .nuget/packages .ccache
.composer/cache .pub-cache AppData/Local/npm-cache AppData/Local/pip/Cache AppData/Local/Temp""".split()
