"""Tells by its name whether a file is one in which people keep secrets."""

from __future__ import annotations

ENV_FILE = "an env file"
PRIVATE_KEY = "a private key"
CREDENTIALS = "a credentials file"

# With one of these words in its name, a file is made to be shared: it has placeholders, or is encrypted.
_SHARED = frozenset(
    "example examples sample samples template templates tmpl tpl dist default defaults schema skel stub"
    " dummy fake mock placeholder enc encrypted gpg age asc sops vault pub public j2 jinja".split()
)
# `.env.ts` and `.env.md` are code and text about the settings.
_NO_SETTINGS = frozenset("js mjs cjs ts mts py rb go rs php md rst html swp".split())
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_KEY_ENDINGS = frozenset("key p8 p12 pfx ppk jks keystore".split())
# A `.pem` file may hold a key or a certificate, and these words tell the second.
_CERTIFICATES = frozenset(
    "cert certs certificate crt ca cacert cacerts rootca chain fullchain bundle csr crl dhparam dhparams"
    " pubkey publickey truststore".split()
)
_NOT_KEYS_IN_SSH_FOLDER = ("config", "known_hosts", "authorized_", "allowed_signers", "environment", "rc")
_CREDENTIALS_NAMES = frozenset(
    ".netrc _netrc .npmrc .pypirc .pgpass pgpass.conf .my.cnf .git-credentials .vault-token .s3cfg .boto"
    " .dockercfg kubeconfig credentials.json .credentials.json credentials.toml credentials.tfrc.json"
    " application_default_credentials.json rclone.conf secrets.json secrets.toml .secrets".split()
)
_CREDENTIALS_PATHS = (
    "/.aws/credentials",
    "/.kube/config",
    "/.docker/config.json",
    "/gh/hosts.yml",
    "/.gem/credentials",
    "/.cargo/credentials",
    "/gcloud/credentials.db",
    "/gcloud/access_tokens.db",
    "/.azure/msal_token_cache.json",
    "/.codex/auth.json",
    "/etc/shadow",
    "/etc/kubernetes/admin.conf",
    "/k3s/k3s.yaml",
)
_ACCOUNT_KEYS = ("serviceaccount", "firebaseadminsdk", "clientsecret", "sakey", "gcpkey", "credentials")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_TEST_FOLDERS = frozenset("test tests __tests__ spec specs testdata test-data fixtures __fixtures__".split())
# These folders are there to hold secret files.
SECRET_FOLDERS = ("/.ssh", "/.aws", "/.kube", "/.gnupg", "/.config/gcloud")


def is_secret_file(path: str) -> bool:
    """Tells whether a path, with either kind of slash, has the name of a secret file.

    The file is not read.
    """
    return kind_of_secret(path) is not None


def kind_of_secret(path: str) -> str | None:
    """Returns ENV_FILE, PRIVATE_KEY or CREDENTIALS, going by the path alone, or None for any other file."""
    path = "/" + path.replace("\\", "/").lower()
    if path.endswith(_COMPRESSED):
        path = path.rpartition(".")[0]
    folder, _, name = path.rpartition("/")
    words = name.replace("-", ".").replace("_", ".").split(".")
    if name in _CREDENTIALS_NAMES or path.endswith(_CREDENTIALS_PATHS):
        return CREDENTIALS
    if not _SHARED.isdisjoint(words) or words[-1] in _NO_SETTINGS:
        return None
    if name.startswith((".env.", ".env-", ".env_", ".dev.vars")) or name.endswith((".env", ".envrc")):
        return ENV_FILE
    if _is_private_key(folder, name, words):
        return PRIVATE_KEY
    if "kubeconfig" in words and words[-1] in ("kubeconfig", "yaml", "yml", "conf"):
        return CREDENTIALS
    if words[-1] == "json" and any(word in "".join(words) for word in _ACCOUNT_KEYS):
        return CREDENTIALS
    return None


def is_fixture(path: str) -> bool:
    """Tells whether a relative path lies in a folder of tests, whose keys are made for them."""
    return not _TEST_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def is_archive(path: str) -> bool:
    return path.lower().endswith(_ARCHIVES)


def _is_private_key(folder: str, name: str, words: list[str]) -> bool:
    """Tells whether a file is named like a private key.

    `words` are the parts of its name, all in small letters.
    """
    if name == "debug.keystore":
        # Android's has a password that everybody knows.
        return False
    if name.startswith(_SSH_KEYS) or (name.startswith("ssh_host_") and name.endswith("_key")):
        return True
    if folder.endswith("/.ssh") and name and "." not in name:
        return not name.startswith(_NOT_KEYS_IN_SSH_FOLDER)
    if name.endswith(".pem"):
        return "key" in words or _CERTIFICATES.isdisjoint(words)
    return "." in name and name.rpartition(".")[2] in _KEY_ENDINGS
