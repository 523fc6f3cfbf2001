use actix_web::web::{Data, Json};
use serde_json::{Value, json};

use crate::db;
use crate::error::Result;
use crate::state::State;

pub async fn alive() -> Json<Value> {
    Json(json!({ "service": "kubeplan", "status": "ok" }))
}

pub async fn ready(state: Data<State>) -> Result<Json<Value>> {
    db::version(&state.db).await?;
    Ok(alive().await)
}
