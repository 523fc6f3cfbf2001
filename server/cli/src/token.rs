//! `kubeplan token`, which manages a server's API tokens. It goes through the API, so it needs no access to the
//! database.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use kubeplan_engine::render::printable;
use kubeplan_environment::{
    ADMIN_TOKEN_FILE, DEFAULT_LISTEN, default_data_dir, read_secret, secret_variable, variable,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use ureq::http::Method;

use crate::client::credential::TokenArguments;
use crate::client::{Client, Credential};
use crate::http::{Failure, PlainHttp};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create a token and print its secret. The secret is shown only once.
    Create(Create),
    /// List the tokens, and when each was last used.
    List(Connection),
    /// Revoke a token. The server refuses it from then on.
    Revoke {
        /// The token's id, from `kubeplan token list`.
        id: String,
        #[command(flatten)]
        connection: Connection,
    },
}

#[derive(clap::Args)]
struct Create {
    /// A name that says what uses the token, such as jenkins.
    name: String,
    /// The repositories that the token is valid for, separated by commas.
    #[arg(long = "repo", value_name = "OWNER/NAME", required = true, value_delimiter = ',')]
    repositories: Vec<String>,
    /// What the token may do in those repositories: upload plans, read reviews, or both.
    #[arg(long = "scope", value_name = "SCOPE", value_parser = ["upload", "read"], value_delimiter = ',')]
    #[arg(default_value = "upload")]
    scopes: Vec<String>,
    /// The number of days until the token expires [default: it never expires]
    #[arg(long, value_name = "DAYS")]
    expires_in_days: Option<u32>,
    /// Trust OIDC tokens from this issuer, such as https://gitlab.com, instead of creating a secret.
    #[arg(long, value_name = "URL", requires = "claims")]
    issuer: Option<String>,
    /// A claim that the OIDC token must have, such as project_id=4711. If you repeat the flag, every claim must match.
    #[arg(long = "claim", value_name = "NAME=VALUE", requires = "issuer", value_parser = claim)]
    claims: Vec<(String, String)>,
    #[command(flatten)]
    connection: Connection,
}

fn claim(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write the claim as NAME=VALUE")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Server and admin token (found automatically on the server's own machine)")]
struct Connection {
    /// The kubeplan server's address [default: the server on this machine]
    #[arg(long, value_name = "URL", env = "KUBEPLAN_SERVER", hide_env_values = true)]
    server: Option<String>,
    #[command(flatten)]
    token: TokenArguments,
    #[command(flatten)]
    plain_http: PlainHttp,
}

impl Connection {
    fn client(&self) -> anyhow::Result<Client> {
        let listening = || {
            let listen = variable("KUBEPLAN_LISTEN").unwrap_or(DEFAULT_LISTEN.into());
            format!("http://{}", listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:"))
        };
        let server = self.server.clone().filter(|url| !url.is_empty()).unwrap_or_else(listening);
        let server = self.plain_http.checked(&server, "the server's")?;
        // The admin token of this machine's server goes to no other machine.
        let is_local = matches!(server.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        let kept = || {
            let folder =
                variable("KUBEPLAN_DATA_DIR").map(PathBuf::from).or_else(default_data_dir).filter(|_| is_local)?;
            read_secret(folder.join(ADMIN_TOKEN_FILE)).ok()
        };
        let token = match self.token.given()? {
            Some(token) => Some(token),
            None => secret_variable("KUBEPLAN_ADMIN_TOKEN")?.or_else(kept),
        };
        let token = token.context("this command needs the server's admin token; set KUBEPLAN_TOKEN to that token")?;
        Ok(Client::new(server, Credential::Given(token)))
    }
}

#[derive(Deserialize)]
struct Token {
    id: String,
    name: String,
    scopes: Vec<String>,
    repositories: Vec<String>,
    expires_at: Option<String>,
    last_used_at: Option<String>,
    issuer: Option<String>,
    secret: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Token>,
    next_cursor: Option<String>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    match &arguments.command {
        Command::Create(create) => self::create(create),
        Command::List(connection) => list(&connection.client()?),
        Command::Revoke { id, connection } => revoke(&connection.client()?, id),
    }
    .map_err(Failure::into_error)?;
    Ok(ExitCode::SUCCESS)
}

fn create(create: &Create) -> Result<(), Failure> {
    let client = create.connection.client()?;
    let claims: BTreeMap<_, _> = create.claims.iter().cloned().collect();
    let body = json!({
        "name": create.name,
        "repositories": create.repositories,
        "scopes": create.scopes,
        "expires_in_days": create.expires_in_days,
        "oidc": create.issuer.as_ref().map(|issuer| json!({ "issuer": issuer, "claims": claims })),
    });
    let token: Token = client.send_json(Method::POST, &client.url(&["tokens"], &[]), &body)?;
    let what = format!("{} on {}", token.scopes.join(" and "), token.repositories.join(", "));
    match token.secret {
        // Alone on standard output, so that it can be piped into a secret store.
        Some(secret) => {
            eprintln!("Token {} may {what}. Save its secret now, because the secret is shown only once.", token.id);
            writeln!(io::stdout(), "{secret}").context("cannot print the token")?;
        }
        None => {
            eprintln!(
                "OIDC tokens with those claims may now {what}. To stop trusting them, run: kubeplan token revoke {}",
                token.id
            )
        }
    }
    Ok(())
}

fn list(client: &Client) -> Result<(), Failure> {
    let mut rows =
        vec![["ID", "NAME", "SCOPES", "REPOSITORIES", "ISSUER", "EXPIRES (UTC)", "LAST USED (UTC)"].map(String::from)];
    let mut cursor = None::<String>;
    loop {
        let query: Vec<_> = cursor.iter().map(|cursor| ("cursor", cursor.as_str())).collect();
        let page: Page = client.send(Method::GET, &client.url(&["tokens"], &query), &[], ())?;
        let minute = |time: Option<String>| {
            time.map_or("never".into(), |time| time.replace('T', " ").chars().take(16).collect())
        };
        rows.extend(page.items.into_iter().map(|token| {
            let (scopes, repositories) = (token.scopes.join(","), token.repositories.join(","));
            let issuer = token.issuer.unwrap_or("-".into());
            [token.id, token.name, scopes, repositories, issuer, minute(token.expires_at), minute(token.last_used_at)]
        }));
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    let widths: [usize; 7] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    for row in &rows {
        let line: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", printable(cell))).collect();
        writeln!(io::stdout(), "{}", line.trim_end()).context("cannot print the list")?;
    }
    Ok(())
}

fn revoke(client: &Client, id: &str) -> Result<(), Failure> {
    client.send::<IgnoredAny>(Method::DELETE, &client.url(&["tokens", id], &[]), &[], ())?;
    eprintln!("The token is revoked.");
    Ok(())
}
