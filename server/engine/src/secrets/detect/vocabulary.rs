//! The word lists that the detectors judge names and values by, all in lower case. A keyword is a word such as
//! `password` or `token` that suggests a credential.

use std::sync::OnceLock;

use foldhash::HashSet;

/// A list of words that are separated by spaces. Its set is built on first use.
pub struct Words {
    listed: &'static str,
    set: OnceLock<HashSet<&'static str>>,
}

impl Words {
    const fn new(listed: &'static str) -> Self {
        Words { listed, set: OnceLock::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.listed.split_ascii_whitespace()
    }

    pub fn has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.iter().collect()).contains(word)
    }

    pub fn has_in_any_case(&self, word: &str) -> bool {
        word.len() <= 24 && self.has(&crate::value::Text::from(word).to_ascii_lowercase())
    }
}

/// Every credential's name contains one of these.
pub static STEMS: Words = Words::new(
    "pass pw secret token key cred auth salt pepper cookie dsn sig pat licen psk pin otp jwt bearer hmac mnemonic \
     community senha contrasena kennwort stringdata webhook session sas access_code accesscode secure sensitive \
     encrypteddata honeycomb",
);

/// Keywords that are also recognised inside a longer word, as in `PGPASSWORD`.
pub static EMBEDDED_KEYWORDS: Words =
    Words::new("password passwort passwd passphrase passcode secret token apikey accesskey privatekey credential");

/// Keywords that mean a password.
pub static PASSWORDS: Words = Words::new(
    "password passwort passwd passphrase passcode pwd pswd pword pw pass masterauth mnemonic psk senha contrasena \
     kennwort",
);

/// Before `pass`, these make a word that is not about passwords, as in `bypass`.
pub static NOT_PASSWORDS: Words = Words::new(
    "by com sur over under tres encom one two multi first second single low high band must fastcgi uwsgi grpc scgi \
     memcached",
);

/// Before `key`, these make a credential.
pub static KEY_KINDS: Words = Words::new(
    "api access private priv signing encryption encrypt decryption crypto cipher aes hmac jwt license licence \
     master account shared preshared auth client app application admin integration subscription ingest ingestion \
     write deploy fernet gossip unseal recovery csrf xsrf replicaset",
);

/// Before `key`, these pairs of words make a credential.
pub static KEY_PHRASES: Words = Words::new("replica_set service_role logged_in");

/// Before `key`, these make the key of a map, a table or a key service.
pub static OTHER_KEYS: Words = Words::new(
    "topology partition sort hash range cache label annotation taint foreign public pub kms object tag idempotency \
     group message metric host ssh gpg project state",
);

/// Before `secret`, these make a credential.
pub static SECRET_KINDS: Words = Words::new(
    "client webhook jwt app application shared api session cookie signing hmac oauth consumer encryption csrf totp otp",
);

/// Before `secret`, these make the name of a Kubernetes Secret.
pub static SECRET_NAME_PREFIXES: Words = Words::new(
    "pull tls ssl auth cert certs certificate ca from external sealed config env extra password token key credential \
     credentials creds target source",
);

/// Before `SECRET`, these often make the name of an entry in a store of secrets.
pub static SECRET_STORES: Words = Words::new("db database rds postgres mysql aws gcp vault kube kubernetes");

/// Before `token`, these make the id of a request or a page, as in `next_token`.
pub static OTHER_TOKENS: Words = Words::new("creation idempotency page next continuation");

/// Before `auth`, these make a user name and a password in one.
pub static AUTH_KINDS: Words = Words::new("basic http proxy redis rediscli valkey valkeycli smtp sst cloud x");

/// Before a keyword, these make a switch, a limit or a form's label, as in `enable_token`.
pub static VERBS: Words = Words::new(
    "existing use create generate enable disable allow require skip validate verify mount automount rotate forgot \
     reset change show hide is has no max min num per ask prompt expose get read load fetch lookup",
);

/// After a keyword, these change nothing, as in `password_b64` and `TOKEN_PROD`.
pub static QUALIFIERS: Words = Words::new(
    "value values val data base b hash hashed string str pem json yaml yml txt hex plain plaintext text raw literal \
     encoded enc content contents old new current previous next prod production live dev development test staging \
     stage qa primary secondary default admin root master replica ro rw readonly confirm confirmation override wo v \
     list map csv",
);

/// At the end of a name, these point to something that is kept elsewhere.
pub static REFERENCES: Words = Words::new(
    "name names id ids ref refs reference arn arns version versions namespace selector from alias kind uid \
     label labels annotation annotations image tag",
);

/// After a keyword, these name a setting of the credential, as in `PASSWORD_MIN_LENGTH`.
pub static SETTINGS: Words = Words::new(
    "file files filename path paths dir directory location url urls uri endpoint ttl timeout expiry expires expiration \
     lifetime lifespan duration age interval period validity seconds minutes hours days length len size count limit \
     min max minimum maximum policy policies enabled enable disabled required optional type types mode method methods \
     format algorithm alg algo encoding encoder encryption hasher hashers hashing scheme strategy strength complexity \
     pattern regex rules validators validation check prefix suffix field param parameter attribute attr property claim \
     column table query command cmd script stdin env var variable source store storage provider backend driver engine \
     manager class issuer audience audiences scope scopes rotation reset change history prompt description title \
     message template hint create generate mount less izer ization review reviews usage spec status \
     operator controller authentication auth sh bash py js rb go php lua sql html tpl tmpl md conf cfg ini xml \
     toml properties items resources config settings options attempts retries rounds iterations cost threshold \
     rate level subject cache owner flow sync chain grant exchange transport",
);

/// These tell one credential of a kind from another, as in `password: {prod: …}`.
pub static VARIANTS: Words = Words::new(
    "prod production live dev development test staging stage qa old new current previous primary secondary admin root",
);

/// These say whose credential it is, or where it is used.
pub static ACCOUNTS_AND_HOSTS: Words = Words::new(
    "user users username login email account role host hostname server address addr port domain realm region zone \
     database db dbname schema bucket project tenant org organization cluster service header headers profile",
);

/// In a name, these make its value a digest, or something else that looks random and is public.
pub static FINGERPRINTS: Words = Words::new(
    "checksum digest sha md fingerprint thumbprint etag integrity commit revision public pub authorized known",
);

/// At the end of a name, these make its value public, however random it looks.
pub static PUBLIC_VALUES: Words = Words::new(
    "tag image version hash uid uuid guid ca cabundle bundle cert certs certificate certificates crt csr pubkey \
     publickey recipient recipients regex regexp pattern format layout",
);

/// Keys that hold a value whose name is the parent's key or a sibling, as in `{name: TOKEN, value: x}`.
pub static VALUE_KEYS: Words = Words::new(
    "value values val default exact equals const literal plain plaintext text string raw inline data content \
     contents list extra",
);

/// Keys that hold the name of a sibling value.
pub static NAME_KEYS: Words = Words::new(
    "name key id header variable var param parameter field option property path env label type setting \
     attribute attr filename n k",
);

/// Values that are a switch, whatever their name.
pub static SWITCHES: Words = Words::new(
    "true false yes no on off null nil none undefined enabled disabled required optional default auto redacted \
     read write 0 1",
);

/// Values that choose how to sign in.
pub static AUTH_METHODS: Words = Words::new(
    "basic bearer digest oidc oauth oauth2 saml ldap jwt iam custom webhook rbac vault kubernetes anonymous include \
     omit allow deny always never alwaysallow login plain negotiate ntlm kerberos gssapi cram-md5 same-origin",
);

/// The words that come before the credential in an `Authorization` header.
pub static AUTH_SCHEMES: Words =
    Words::new("bearer basic token apikey api-key splunk geniekey ssws bot oauth negotiate");

/// At the end of a value, these make the name of a Secret.
pub static SECRET_NAME_ENDINGS: Words =
    Words::new("credentials creds tls cert certs config auth secrets db env account password");

/// Words that are usual in the names of objects, roles, headers and settings, and rare in a passphrase.
pub static NAME_WORDS: Words = Words::new(
    "secret secrets credential credentials cred creds password passwords pass pw token tokens key keys auth oauth oidc \
     sso ldap saml jwt login tls ssl cert certs certificate ca wildcard config conf settings env account sa service svc \
     db database data postgres postgresql pg mysql mariadb mongo mongodb redis kafka rabbitmq elastic elasticsearch \
     minio etcd vault consul keycloak grafana prometheus alertmanager loki thanos argocd datadog sentry slack smtp mail \
     github gitlab git docker registry regcred pull ssh aws gcp gcs google azure cloudflare kube kubernetes istio \
     nginx ingress gateway proxy webhook api app web frontend backend server client worker agent operator controller \
     manager provider cluster node system storage store bucket backup cache queue metrics monitoring logging license \
     connection conn url uri host dns id name ref file header cookie query session prod production staging stage dev \
     test qa main default shared common global internal external existing primary replica local admin admins user users \
     owner viewer editor reader writer developer member guest view edit read write only access role group team ops ci \
     deploy x on off no not per by in instance metadata identity sandbox billing order orders payment \
     payments",
);

/// At the end of a name, these make a list of users, or one user's login.
pub static LOGINS: Words = Words::new("users accounts logins login user auth");

/// Kinds of RBAC and IAM subject. They come before a colon, as in `group:admins`, and are not user names.
pub static SUBJECT_KINDS: Words = Words::new("system oidc user group serviceaccount domain role arn urn sso ldap");

/// These often name a chart's component, so `app: {secret: x}` is not read as `app_secret`.
pub static COMPONENT_NAMES: Words = Words::new("app application admin master account client deploy integration write");

/// At the end of a map's name, these show that its values are not credentials, as in `images: {auth: …}`.
pub static NON_SECRET_MAPS: Words = Words::new("images replicas ports versions");

/// What the tags of images begin with.
pub static TAG_WORDS: Words =
    Words::new("latest stable nightly edge main master develop release build sha rc pr alpine slim v");

/// Copies of these are never hidden. Hiding them would blank out a review, and would reveal the secret by doing so.
pub static COMMON_WORDS: Words = Words::new(
    "admin administrator root user guest view edit test prod production staging development info debug \
     warn error http https localhost postgres postgresql mysql redis password secret token cluster-admin",
);

/// Technical terms, which mix letters and digits as passwords do. Longer ones come before those that they hold.
pub static TECHNICAL_TERMS: Words = Words::new(
    "oauth2 auth0 argon2 pbkdf2 base64 base32 ed25519 x509 pkcs12 pkcs11 pkcs8 pkcs1 sha256 sha384 sha512 sha1 md5 \
     aes128 aes256 ipv4 ipv6 http2 http3 utf8 log4j neo4j route53 amd64 arm64 int32 int64 i18n k8s k3s ec2 e2e s3 \
     v1alpha1 v1alpha2 v1beta1 v1beta2 b64",
);

/// The folders with which a path begins.
pub static ROOT_FOLDERS: Words = Words::new(
    "bin boot dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var code src work workspace volumes",
);

/// The schemes of URLs whose path is the name of a database or a queue, and holds no `@`.
pub static DATABASE_SCHEMES: Words = Words::new(
    "postgres postgresql mysql mariadb mongodb redis rediss amqp amqps mssql sqlserver clickhouse nats smtp smtps",
);

/// After `password`, these declare a column.
pub static COLUMN_TYPES: Words =
    Words::new("text varchar nvarchar char character bytea blob binary varbinary uuid string");

/// After `NAME=value`, these begin a command.
pub static PROGRAMS: Words = Words::new(
    "psql pgbench createdb dropdb mysql mysqldump mariadb mongo mongosh curl wget exec sh bash python node java npm \
     git helm kubectl vault aws gcloud az docker restic make flyway terraform",
);
