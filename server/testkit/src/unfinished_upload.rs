//! A client that stops in the middle of its body, which no HTTP library will do.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::{Answer, Client};

pub struct UnfinishedUpload(BufReader<TcpStream>);

impl UnfinishedUpload {
    /// Sends the headers of an upload of `length` bytes, and none of those.
    pub async fn begin(server: &Client, token: &str, length: usize) -> Self {
        let target = "/api/v1/repos/acme/infra/plans?pull=1&commit=abc1234";
        Self::begin_post(server, target, &format!("Authorization: Bearer {token}"), length).await
    }

    /// Like [`Self::begin`], for any route. `header` is one line.
    pub async fn begin_post(server: &Client, target: &str, header: &str, length: usize) -> Self {
        let host = server.url.trim_start_matches("http://");
        let mut upload = UnfinishedUpload(BufReader::new(TcpStream::connect(host).await.unwrap()));
        let head = format!("POST {target} HTTP/1.1\r\nHost: {host}\r\n{header}\r\nContent-Length: {length}\r\n\r\n");
        upload.send(head.as_bytes()).await;
        upload
    }

    pub async fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }

    pub async fn answer(mut self) -> Answer {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).await.unwrap(), 0, "the server hung up, having said: {head}");
        }
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let mut answer = Answer {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            headers: headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect(),
            text: String::new(),
        };
        let length = answer.header("content-length").parse().unwrap();
        self.0.take(length).read_to_string(&mut answer.text).await.unwrap();
        answer
    }
}
