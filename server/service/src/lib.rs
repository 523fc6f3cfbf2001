//! The kubeplan server: takes plans, keeps their Reports, and shows them on pages and on GitHub.
//!
//! The modules are layers. Each imports only from the rows above its own.
//!
//! | Layer | Job |
//! |---|---|
//! | `base` | Checked names, crypto and metrics |
//! | `db`, `github` | All SQL, and all calls to GitHub |
//! | `error`, `settings`, `queue` | The error type, the server's settings, and the description of each background job |
//! | `limits`, `oidc`, `team_config` | Memory and rate limits, OIDC tokens, and which `kubeplan.yml` applies |
//! | `state` | What requests and jobs share |
//! | `auth`, `sync`, `review` | Who is calling; copying from GitHub to the database; a commit's review |
//! | `upload`, `history` | Taking in plans; questions across pushes, and deleting history |
//! | `http`, `jobs` | The API, the pages and the webhook; the handlers of background jobs |
//! | `app` | Starting the server, the demo and `doctor` |

mod app;
mod auth;
mod base;
mod db;
mod error;
mod github;
mod history;
mod http;
mod jobs;
mod limits;
mod oidc;
mod queue;
mod review;
mod settings;
mod state;
mod sync;
mod team_config;
mod upload;

pub use app::doctor::{Diagnosis, Health, diagnose};
pub use app::server::Server;
#[doc(hidden)] // For the tests.
pub use db::embedded::PrivatePostgres;
pub use settings::{Options, Settings};
