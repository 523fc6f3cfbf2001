//! Lets a person do over HTTP what tests do through [`Pull`] and [`Repository`], to try a server by hand.

use std::net::TcpListener;

use actix_web::http::Method;
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};

use super::{Pull, Repository};

const USAGE: &str = "POST /pulls/NUMBER/push, /close, /reopen or /merge
POST /pulls/NUMBER/comment/LOGIN, with the comment as the body
POST /pulls/NUMBER/oidc-token
POST /people/LOGIN/read, /write or /admin
";

/// Serves on loopback until the process ends, and returns the address. OIDC tokens are made for `server`.
pub fn serve_controls(repository: Repository, pulls: Vec<Pull>, server: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handler = move |request: HttpRequest, body: String| {
        let path: Vec<&str> = request.path().split('/').skip(1).collect();
        let done = (request.method() == Method::POST).then(|| act(&repository, &pulls, &server, &path, &body));
        std::future::ready(match done.flatten() {
            Some(answer) => HttpResponse::Ok().body(format!("{answer}\n")),
            None => HttpResponse::NotFound().body(USAGE),
        })
    };
    std::thread::spawn(move || {
        let controls = HttpServer::new(move || App::new().default_service(web::to(handler.clone())));
        actix_web::rt::System::new()
            .block_on(async { controls.workers(1).disable_signals().listen(listener)?.run().await })
    });
    url
}

/// `None` for a path that names no act.
fn act(repository: &Repository, pulls: &[Pull], server: &str, path: &[&str], body: &str) -> Option<String> {
    match path {
        ["people", login, role @ ("read" | "write" | "admin")] => repository.grant(login, role),
        ["pulls", number, action @ ..] => {
            let pull = pulls.iter().find(|pull| pull.number.to_string() == *number)?;
            match action {
                ["push"] => return Some(pull.push()),
                ["merge"] => return Some(pull.merge()),
                ["oidc-token"] => return Some(repository.actions_token(&pull.merge_ref(), server)),
                ["comment", login] => return Some(pull.comment(login, body).to_string()),
                ["close"] => pull.close(),
                ["reopen"] => pull.reopen(),
                _ => return None,
            }
        }
        _ => return None,
    }
    Some("done".into())
}
