//! Sample pull requests: recorded plans, taken in as any upload is.

use chrono::Utc;
use kubeplan_engine::Config;

use crate::admission::{Admission, Target};
use crate::db::pulls::{Description, PullState};
use crate::error::Result;
use crate::names::RepositoryName;
use crate::state::State;
use crate::{crypto, ingest};

macro_rules! recorded {
    ($scenario:literal) => {
        include_bytes!(concat!("../../../fixtures/scenarios/", $scenario, "/plan.json"))
    };
}

const PULLS: [(&str, &[u8]); 4] = [
    ("Release the storefront", recorded!("routine-release")),
    ("Remove an unused namespace", recorded!("namespace-delete")),
    ("Rotate credentials", recorded!("secrets-everywhere")),
    ("Adopt the recommended labels", recorded!("selector-three-ways")),
];

pub async fn load(state: &State) -> Result<()> {
    for (number, (title, plan)) in (1..).zip(PULLS) {
        let commit = hex::encode(&crypto::sha256(title)[..20]);
        let name = RepositoryName::new("example", "infrastructure")?;
        let mut admission = Admission::unchecked(name, None, Target::Pull(number), commit.clone(), "the demo".into());
        admission.description = Some(Description {
            number,
            head_sha: commit,
            state: PullState::Open,
            draft: false,
            title: title.into(),
            author_id: None,
            author_login: None,
            head_branch: None,
            base_branch: "main".into(),
            created_at: None,
            asked_at: Utc::now(),
        });
        ingest::plan(state, &admission, Config::default(), "prod", plan).await?;
    }
    Ok(())
}
