//! Just enough of an S3 server for a push, on a loopback port of its own.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

pub struct S3Mock {
    objects: BTreeMap<String, Vec<u8>>,
    /// What it stores in place of a new manifest. It then answers with an error all the same.
    mishap: fn(Vec<u8>) -> Vec<u8>,
    has_conditional_writes: bool,
}

impl S3Mock {
    /// Serves the bucket `worlds` until the tests end, and returns the settings that reach it.
    pub fn start(mishap: fn(Vec<u8>) -> Vec<u8>) -> [(&'static str, String); 4] {
        Self { objects: BTreeMap::new(), mishap, has_conditional_writes: true }.listen()
    }

    pub fn start_without_conditional_writes() -> [(&'static str, String); 4] {
        let mishap = |_| panic!("a manifest was written");
        Self { objects: BTreeMap::new(), mishap, has_conditional_writes: false }.listen()
    }

    fn listen(mut self) -> [(&'static str, String); 4] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());

        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| self.serve(&stream).unwrap())
        });
        [
            ("AWS_ENDPOINT", endpoint),
            ("AWS_ACCESS_KEY_ID", "mock-key".into()),
            ("AWS_SECRET_ACCESS_KEY", "mock-secret".into()),
            ("AWS_ALLOW_HTTP", "true".into()),
        ]
    }

    fn serve(&mut self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").map_or(0, |text| text.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let words: Vec<&str> = head[0].split(' ').collect();
        let url = url::Url::parse(&format!("http://mock{}", words[1])).unwrap();
        let key = url.path().trim_start_matches("/worlds").trim_start_matches('/').to_owned();
        let (status, answer) = match (words[0], self.objects.get(&key)) {
            ("PUT", Some(_))
                if self.has_conditional_writes && header("if-none-match: ").is_some() =>
            {
                (412, Vec::new())
            }
            ("POST", _) => {
                let request = String::from_utf8(body).unwrap();
                let key = request.split("Key>").nth(1).unwrap().trim_end_matches("</");
                self.objects.remove(key);
                (
                    200,
                    format!("<DeleteResult><Deleted><Key>{key}</Key></Deleted></DeleteResult>")
                        .into(),
                )
            }
            ("PUT", _) => {
                let is_manifest = key.contains("/manifests/");
                self.objects.insert(key, if is_manifest { (self.mishap)(body) } else { body });
                (if is_manifest { 500 } else { 200 }, Vec::new())
            }
            (_, Some(object)) => (200, object.clone()),
            _ => match url.query_pairs().find(|(name, _)| name == "prefix") {
                Some((_, prefix)) => (200, self.list(&prefix).into()),
                None => (404, Vec::new()),
            },
        };
        write!(
            stream,
            "HTTP/1.1 {status} Mock\r\nContent-Length: {}\r\nETag: \"0\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nConnection: close\r\n\r\n",
            answer.len()
        )?;
        stream.write_all(&answer)
    }

    fn list(&self, prefix: &str) -> String {
        let mut text = String::from("<ListBucketResult>");
        for (key, object) in self.objects.iter().filter(|(key, _)| key.starts_with(prefix)) {
            text += &format!(
                "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>",
                object.len()
            );
        }
        text + "</ListBucketResult>"
    }
}
