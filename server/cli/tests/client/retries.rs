//! Between `upload` and the server stands a proxy that misbehaves.

use kubeplan_testkit::TestServer;

use crate::job::Job;
use crate::stub_server::{Step, StubServer};

fn answer(status: &'static str) -> Step {
    Step::Answer(status, "<html>nginx</html>".into())
}

#[tokio::test]
async fn a_plan_from_a_pipe_outlasts_errors_and_a_lost_answer_and_is_stored_once() {
    let server = TestServer::start().await;
    let proxy = StubServer::start(vec![
        Step::Forward(server.url.clone()),
        answer("502 Bad Gateway"),
        answer("503 Service Unavailable\r\nRetry-After: 0"),
        answer("429 Too Many Requests\r\nRetry-After: 0"),
        Step::LoseAnswer(server.url.clone()),
        Step::Forward(server.url.clone()),
    ]);
    let ran = Job::new(&proxy.url).upload("- --retries 2 < plan.json");
    assert_eq!(ran.errors.matches("Trying again").count(), 4, "{ran:#?}");
    assert_eq!(ran.stored(&server).await["verdict"], "ok");
    assert_eq!(server.database.count("plans").await, 1);
    assert!(proxy.requests()[1..].iter().all(|head| head.contains("content-encoding: zstd")));
}

#[test]
fn retries_have_a_limit() {
    let proxy = StubServer::start(vec![answer("502 Bad Gateway"), answer("502 Bad Gateway"), answer("200 OK")]);
    Job::new(&proxy.url).upload("plan.json --retries 1").expect_failure("HTTP 502");
    assert_eq!(proxy.requests().len(), 2);

    let proxy = StubServer::start(vec![answer("503 Service Unavailable\r\nRetry-After: 3600"), answer("200 OK")]);
    Job::new(&proxy.url).upload("plan.json").expect_failure("HTTP 503");
    assert_eq!(proxy.requests().len(), 1);
}

#[test]
fn what_will_not_pass_is_named_and_not_tried_again() {
    let answers = [
        ("413 Payload Too Large", "a proxy at"),
        ("302 Found\r\nLocation: /sign-in?state=x", "redirects to /sign-in,"),
        ("200 OK", "check that the server's address is right"),
    ];
    for (status, cause) in answers {
        let proxy = StubServer::start(vec![answer(status), answer(status)]);
        Job::new(&proxy.url).upload("plan.json").expect_failure(cause);
        assert_eq!(proxy.requests().len(), 1);
    }
}
