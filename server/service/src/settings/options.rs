//! Declares the server's flags and environment variables, with their help texts.

use kubeplan_environment::DEFAULT_LISTEN;

/// How to run the server. A value that is set but empty counts as not set.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// The address to listen on
    #[arg(long, env = "KUBEPLAN_LISTEN", value_name = "HOST:PORT", default_value = DEFAULT_LISTEN)]
    pub(super) listen: String,
    /// The URL at which browsers, CI and GitHub reach this server [default: the listening address]
    #[arg(long, env = "KUBEPLAN_PUBLIC_URL", value_name = "URL")]
    pub(super) public_url: Option<String>,
    /// The URL of the PostgreSQL database [default: a private database in the data folder]
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub(super) database_url: Option<String>,
    /// The folder for the private database and generated secrets [default: the user's data folder]
    #[arg(long, env = "KUBEPLAN_DATA_DIR", value_name = "DIR")]
    pub(super) data_dir: Option<String>,
    /// The folder that holds `initdb` and `postgres` [default: search PATH and the usual install folders]
    #[arg(long, env = "KUBEPLAN_POSTGRES_BIN", value_name = "DIR")]
    pub(super) postgres_bin: Option<String>,
    /// The token that has full access to the server [default: generated in the data folder at first start]
    #[arg(long, env = "KUBEPLAN_ADMIN_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub(super) admin_token: Option<String>,
    /// The key that encrypts the GitHub App's credentials in the database. Give every replica the same key [default:
    /// generated, unless DATABASE_URL is set]
    #[arg(long, env = "KUBEPLAN_SECRET_KEY", value_name = "KEY", hide_env_values = true)]
    pub(super) secret_key: Option<String>,
    /// The size of the largest plan to accept, after decompression
    #[arg(long, env = "KUBEPLAN_MAX_PLAN_BYTES", value_name = "BYTES", default_value_t = 256 << 20)]
    pub(super) max_plan_bytes: usize,

    /// The GitHub App's numeric ID [default: the App registered at /setup]
    #[arg(long, env = "KUBEPLAN_GITHUB_APP_ID", value_name = "ID", help_heading = GITHUB)]
    pub(super) github_app_id: Option<String>,
    /// The App's private key
    #[arg(long, env = "KUBEPLAN_GITHUB_PRIVATE_KEY", value_name = "PEM", hide_env_values = true)]
    #[arg(allow_hyphen_values = true, help_heading = GITHUB)]
    pub(super) github_private_key: Option<String>,
    /// The secret that signs the App's webhooks
    #[arg(long, env = "KUBEPLAN_GITHUB_WEBHOOK_SECRET", value_name = "SECRET", hide_env_values = true)]
    #[arg(help_heading = GITHUB)]
    pub(super) github_webhook_secret: Option<String>,
    /// The App's client ID, which lets people sign in with GitHub
    #[arg(long, env = "KUBEPLAN_GITHUB_CLIENT_ID", value_name = "ID", help_heading = GITHUB)]
    pub(super) github_client_id: Option<String>,
    /// The App's client secret, which lets people sign in with GitHub
    #[arg(long, env = "KUBEPLAN_GITHUB_CLIENT_SECRET", value_name = "SECRET", hide_env_values = true)]
    #[arg(help_heading = GITHUB)]
    pub(super) github_client_secret: Option<String>,
    /// The organizations and users whose installations of the App are accepted, besides the App's owner
    #[arg(long, env = "KUBEPLAN_GITHUB_ACCOUNTS", value_name = "LOGIN,...", help_heading = GITHUB)]
    pub(super) github_accounts: Option<String>,
    /// GitHub's web address; set it for GitHub Enterprise [default: https://github.com]
    #[arg(long, env = "KUBEPLAN_GITHUB_WEB_URL", value_name = "URL", help_heading = GITHUB)]
    pub(super) github_web_url: Option<String>,
    /// The URL of GitHub's REST API [default: derived from the web address]
    #[arg(long, env = "KUBEPLAN_GITHUB_API_URL", value_name = "URL", help_heading = GITHUB)]
    pub(super) github_api_url: Option<String>,
    /// The issuer of GitHub Actions' OIDC tokens [default: derived from the web address]
    #[arg(long, env = "KUBEPLAN_OIDC_ISSUER", value_name = "URL", help_heading = GITHUB)]
    pub(super) oidc_issuer: Option<String>,
    /// The audience that OIDC tokens must have [default: the public URL]
    #[arg(long, env = "KUBEPLAN_OIDC_AUDIENCE", value_name = "TEXT", help_heading = GITHUB)]
    pub(super) oidc_audience: Option<String>,

    /// Read the database URL from this file
    #[arg(long, env = "DATABASE_URL_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) database_url_file: Option<String>,
    /// Read the admin token from this file
    #[arg(long, env = "KUBEPLAN_ADMIN_TOKEN_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) admin_token_file: Option<String>,
    /// Read the secret key from this file
    #[arg(long, env = "KUBEPLAN_SECRET_KEY_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) secret_key_file: Option<String>,
    /// Read the App's private key from this file
    #[arg(long, env = "KUBEPLAN_GITHUB_PRIVATE_KEY_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) github_private_key_file: Option<String>,
    /// Read the App's webhook secret from this file
    #[arg(long, env = "KUBEPLAN_GITHUB_WEBHOOK_SECRET_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) github_webhook_secret_file: Option<String>,
    /// Read the App's client secret from this file
    #[arg(long, env = "KUBEPLAN_GITHUB_CLIENT_SECRET_FILE", value_name = "FILE", help_heading = FILES)]
    pub(super) github_client_secret_file: Option<String>,

    #[command(flatten)]
    pub(super) operations: super::operations::OperationsOptions,
}

const GITHUB: &str = "GitHub";
const FILES: &str = "Secrets read from files";
