"""Lists the words by which a tool that has no entry is understood. Nouns are in the singular."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def singular(word: str) -> str:
    """Returns an English noun in the singular, by the common endings."""
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "xes", "sses", "shes")) and word != "caches":
        return word[:-2]
    return word if word.endswith(("ss", "us", "sms", "dns", "aws")) else word.removesuffix("s")


# Verbs.
READING = _words("""get list read search find fetch show describe view query lookup look retrieve count
inspect explain check validate verify analyze analyse browse preview compare diff grep glob ls cat stat head
tail peek scan resolve suggest recommend estimate calculate summarize summarise think ping whoami wait watch
poll discover explore detect exists recall scrape crawl geocode simulate quote""")
RUNNING = _words("run execute exec eval evaluate start spawn launch invoke call")
DELETING = _words("delete destroy purge wipe erase expunge rm rmdir del unlink teardown obliterate shred")
# These delete only when their object is one of `LASTING`.
CLEARING = _words("remove clear drop truncate flush terminate prune empty reset")
SENDING = _words("send resend reply forward")
PAYING = _words("pay refund charge withdraw buy sell purchase transfer swap")
# These move money, or post in public, when their object says so.
MAKING = _words("create make issue process capture place submit confirm initiate approve post")
EDITING = _words("""write edit append prepend replace patch insert save modify update overwrite touch format
apply""")
MOVING = _words("move rename mv")
COPYING = _words("copy cp duplicate")
_OTHER_CHANGES = _words("""add set put upsert upload import merge close reopen assign unassign archive
unarchive restore undelete trash untrash cancel stop restart pause resume enable disable attach detach link
mark push sync trigger schedule invite share revoke grant scale rollback store manage mkdir kill publish
unpublish deploy redeploy promote draft fork transition complete install uninstall upgrade activate deactivate
configure provision finalize accept decline retry dismiss toggle resolve""")
CHANGING = DELETING | CLEARING | SENDING | PAYING | MAKING | EDITING | MOVING | COPYING | _OTHER_CHANGES
# These change no service, but may leave a file.
_LOCAL = _words("""generate download export open convert render take build test compose prepare click type
drag ask select rebuild reimage reinstall""")
VERBS = READING | RUNNING | CHANGING | _LOCAL
# A name may start with one of these as its subject, and have its verb further on.
ALSO_NOUNS = _words("""list search query view check count scan watch poll quote preview diff head run call
start launch refund charge purchase transfer swap issue process capture place post patch format update set
import merge archive trash link push sync trigger schedule invite share store deploy draft fork transition
export build test type open reply upload download copy pay confirm estimate lookup resolve crawl scrape""")
# A name with no other verb only reads if it ends in one of these.
FACTS = _words("""status info information detail history log stat statistic summary schema metadata help doc
documentation version health overview tree definition reference diagnostic hover usage balance content result
metric state thinking sequentialthinking estimate""")
PREPOSITIONS = _words("to from for by with in on of at as into via")
FILLERS = _words("a an the all many one multiple batch bulk tool mcp api v1 v2 v3 permanently new data item")

# Objects.
FILES = _words("file path directory dir folder editor")
FOLDERS = _words("directory dir folder")
DOCUMENTS = _words("workbook document notebook presentation spreadsheet pdf")
LASTING = _words("""database db table collection schema index column bucket object volume disk snapshot backup
project repository repo branch site app cluster instance server vm droplet stack namespace user customer
contact record row document page note file folder directory message email mail event issue task ticket trash
queue topic stream secret domain zone dataset memory entity graph calendar sheet worksheet post comment key
template webhook workflow automation dashboard deployment release function""")
# What is routinely remade, is only a mark on something else, or goes back with an editor's undo.
PASSING = _words("""breakpoint watchpoint logpoint watch watchlist cookie cache console session tab window
pane terminal pod container sandbox highlight selection reaction assignee reviewer watcher star pin mock stub
route override line symbol text paragraph character cell range shape layer keyframe gameobject actor element
listener timer notification overlay marker modifier localstorage sessionstorage""")
# Removing one of these takes it off something else, and adding it puts it back.
MARKS = _words("""label tag link block member owner role permission follower dependency package background
filter""")
# A tool about one of these changes the document whose file it is given.
OFFICE = _words("word docx excel xlsx powerpoint ppt pptx office paragraph heading footnote worksheet slide")
MAIL = _words("email mail sms mms campaign newsletter invoice fax whatsapp")
MESSAGES = _words("message draft reply thread text invitation invite reminder template broadcast")
MONEY = _words("payment refund charge payout transfer withdrawal trade fund money eth sol usdc btc crypto")
PUBLIC_POSTS = _words("tweet toot skeet")
PUBLISHED = _words("""package release version crate gem site website page post article app extension plugin
video story entry blog draft content listing product""")

# Kinds of server, by a word in the alias or in the tool's name.
SQL_SERVERS = _words("""sql db database postgres postgresql pg pgsql psql mysql mariadb mssql sqlserver oracle
snowflake bigquery clickhouse redshift databricks trino athena cockroach cockroachdb supabase neon planetscale
turso d1 dbhub tidb timescale cassandra motherduck warehouse spanner alloydb sqlcl starrocks doris sqlite
sqlite3 duckdb""")
STATEMENT_LANGUAGES = {
    "mysql": _words("mysql mariadb tidb planetscale"),
    "redis": _words("redis valkey upstash"),
    "mongo": _words("mongo mongodb mongosh"),
    "cypher": _words("cypher neo4j memgraph"),
    "graphql": _words("graphql gql"),
    "sql": SQL_SERVERS,
}
STATEMENT_NOUNS = _words("query sql statement migration ddl table cypher graphql")
MAIL_SERVERS = MAIL | _words("""gmail outlook smtp imap sendgrid mailgun postmark resend ses mailchimp brevo
fastmail protonmail twilio imessage""")
# These begin with a verb, which is not the tool's.
BRANDS = _words("resend sendgrid paypal dropbox postmark posthog cloudrun searchconsole buildkite openapi")
SOCIAL_SERVERS = _words("twitter x bluesky bsky mastodon linkedin reddit facebook instagram threads")
SHELLS = _words("shell bash sh zsh powershell pwsh terminal term iterm tmux pty cli commander ssh")
PROGRAMS = _words("aws gcloud az kubectl helm docker git gh terraform npm")
LOGINS = _words("ssh sftp scp ftp remote vps")
CONTAINERS = _words("sandbox container pod e2b daytona docker")
FILE_SERVICES = _words("""s3 gcs r2 blob bucket storage drive gdrive onedrive sharepoint dropbox box nextcloud
webdav github gitlab gitea bitbucket slack notion obsidian vault figma cloud google hub""")
BROWSERS = _words("browser playwright puppeteer chrome devtools selenium firefox browserbase stagehand")
# What these change is on this machine, and is no service.
LOCAL_SERVERS = BROWSERS | _words("""filesystem fs ide editor vscode jetbrains lsp debugger debug gdb lldb
xcode simulator emulator mobile unity godot unreal blender tmux terminal serena git memory drag taskmaster""")
# These are on another machine, whatever address a call holds.
SERVICES = _words("""github gitlab gitea bitbucket linear jira confluence atlassian slack discord notion asana
trello sentry gmail gdrive supabase neon stripe""")
WEB_READERS = _words("web websearch brave tavily exa perplexity firecrawl context7 duckduckgo")
FILE_DATABASES = _words("sqlite sqlite3 duckdb")
# A secret belongs in these, and in a service's settings for the environment.
SECRET_STORES = _words("""secret vault keyvault 1password onepassword bitwarden doppler infisical credential
env envvar environmentvariable configvar ssm""")
BILLING = _words(
    "stripe paypal square paddle chargebee recurly braintree polar lemonsqueezy billing payments"
)

# Arguments.
ACTIONS = ("action", "operation", "op", "method", "command", "subcommand", "operation_name", "action_name")
COMMANDS = """command cmd commands commands.command command_line shell_command cli_command argv""".split()
SOURCE_CODE = ("code", "script", "source", "source_code", "code_snippet", "python_code", "cell_source")
TYPED = ("input", "text", "keys", "data")
SQL = ("sql", "sql_query", "sql_statement", "sql_statements", "sql_text", "sql_script", "ddl")
STATEMENTS = ("query", "queries", "statement", "statements", "command", "commands", "script", "code")
OWN_STATEMENTS = {"cypher": ("cypher", "cypher_query"), "graphql": ("mutation", "document")}
WORKING_FOLDERS = ("cwd", "workdir", "working_dir", "working_directory", "work_dir", "directory", "dir")
FILE_PATHS = _words("""file_path filepath file_paths filename file_name file target_file absolute_path
notebook_path""")
PATHS = FILE_PATHS | _words("""path paths files relative_path path_in_project dir_path directory
directory_path folder_path folder dir uri""")
OUTPUT_FILES = _words("""output_path output_file output_file_path out_path out_file save_path save_to
download_path""")
OUTPUT_FOLDERS = _words("output_dir output_directory output_folder out_dir save_dir download_dir")
SOURCES = ("source", "src", "source_path", "src_path", "old_path", "from", "from_path", "path", "file_path")
DESTINATIONS = """destination dest dst destination_path dest_path new_path to to_path target_path
target""".split()
HOSTS = ("host", "hostname", "host_alias", "server", "connection_name", "connection_id", "remote_ip_addr")
CONTAINER_NAMES = ("container", "container_id", "container_name", "sandbox_id", "pod", "pod_name")
SERVICE_NAMES = _words("bucket bucket_name repo repository project_id drive_id file_id site_id branch vault")
RECIPIENTS = (
    """to to.email recipient recipients to_email to_address to_recipients phone_number cc bcc""".split()
)
ATTACHMENTS = ("attachments", "attachments.path", "attachments.file_path", "attachment_path")
DRY_RUNS = ("dry_run", "dryrun", "validate_only", "preview_only", "what_if", "learn")
ENVIRONMENTS = ("environment", "env", "target", "stage", "network", "registry", "context")
TRIAL_ENVIRONMENTS = _words("""preview staging stage dev development test testing testnet devnet local
localhost sandbox qa testpypi draft""")
# The last words of arguments that name something, from the widest thing to the narrowest.
NAMING = """org organization owner account workspace host project repo repository cluster namespace database
db schema bucket branch table collection index channel customer charge intent symbol domain id uid uuid arn
slug number name key path uri url""".split()
LOGIN_NAMES = _words("""token secret password passwd pass passphrase pwd credential auth authorization key
apikey cookie jwt dsn env""")
DATABASE_PATHS = ("db_path", "database_path", "path", "database", "db")
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")
SECRETS = _words("token secret password passwd credential auth api access private session signing license")
