//! A server on loopback that gives a scripted answer to each request. It plays a bad proxy, or GitHub's token endpoint.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

pub enum Step {
    /// With a status and any headers, and a body.
    Answer(&'static str, String),
    /// Hands the request to this server, and its answer back.
    Forward(String),
    /// The same, but hangs up in place of the answer.
    LoseAnswer(String),
}

pub struct StubServer {
    pub url: String,
    requests: mpsc::Receiver<(String, Vec<u8>)>,
}

impl StubServer {
    pub fn start(steps: Vec<Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (seen, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for step in steps {
                let mut client = BufReader::new(listener.accept().unwrap().0);
                let (head, body) = read_request(&mut client);
                seen.send((head.clone(), body.clone())).ok();
                let answer = match step {
                    Step::Answer(status, body) => {
                        format!(
                            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                            body.len()
                        )
                    }
                    Step::Forward(server) => forward(&server, &head, &body),
                    Step::LoseAnswer(server) => {
                        forward(&server, &head, &body);
                        continue;
                    }
                };
                client.get_mut().write_all(answer.as_bytes()).unwrap();
            }
        });
        StubServer { url, requests }
    }

    /// The line and the headers of each request since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().map(|(head, _)| head).collect()
    }

    /// Hands every request to this server.
    pub fn proxy(server: &str) -> Self {
        Self::start((0..200).map(|_| Step::Forward(server.to_owned())).collect())
    }

    /// Every byte of each request since the last call, with each body decompressed.
    pub fn everything_sent(&self) -> String {
        let text = |(head, body): (String, Vec<u8>)| {
            let body =
                if head.contains("content-encoding: zstd") { zstd::decode_all(body.as_slice()).unwrap() } else { body };
            head + &String::from_utf8(body).unwrap()
        };
        self.requests.try_iter().map(text).collect()
    }
}

fn read_request(client: &mut BufReader<TcpStream>) -> (String, Vec<u8>) {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(client.read_line(&mut head).unwrap(), 0);
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or_default()];
    client.read_exact(&mut body).unwrap();
    (head, body)
}

fn forward(server: &str, head: &str, body: &[u8]) -> String {
    let mut server = TcpStream::connect(server.trim_start_matches("http://")).unwrap();
    server.write_all(&[head.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes(), body].concat()).unwrap();
    io::read_to_string(server).unwrap()
}
