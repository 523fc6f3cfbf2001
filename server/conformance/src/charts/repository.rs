//! Serves a folder of packaged charts on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Serves until the process ends, and returns the repository's URL.
pub fn serve(folder: &Path, port: u16) -> Result<String> {
    ensure!(folder.join("index.yaml").is_file(), "{} has no index.yaml; run `helm repo index`", folder.display());
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("opening port {port}"))?;
    let (url, folder) = (format!("http://{}", listener.local_addr()?), folder.to_owned());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let folder = folder.clone();
            std::thread::spawn(move || answer(&stream, &folder));
        }
    });
    Ok(url)
}

fn answer(mut stream: &TcpStream, folder: &Path) -> std::io::Result<()> {
    // Closing a connection with headers unread would reset it.
    let head: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let name = head.first().and_then(|line| Path::new(line.split(' ').nth(1)?).file_name());
    let (status, body) = match name.and_then(|name| std::fs::read(folder.join(name)).ok()) {
        Some(body) => ("200 OK", body),
        None => ("404 Not Found", Vec::new()),
    };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
    stream.write_all(&body)
}
