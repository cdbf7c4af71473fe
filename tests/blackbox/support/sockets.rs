//! Loopback sockets: listeners for scripted services, dead ends, and a client that speaks by hand.

use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::within;

fn bind() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

/// Hands each connection to `serve` until the test ends, and returns the URL.
pub fn listen<F>(serve: impl Fn(TokioIo<TcpStream>) -> F + Send + 'static) -> String
where
    F: Future<Output: Send> + Send + 'static,
{
    let (socket, url) = bind();
    let listener = socket.listen(1024).unwrap();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            connection.set_nodelay(true).ok();
            tokio::spawn(serve(TokioIo::new(connection)));
        }
    });
    url
}

/// Refuses connections. The port stays bound, so nothing else can take it.
pub struct ClosedPort {
    pub url: String,
    _bound: TcpSocket,
}

impl ClosedPort {
    pub fn new() -> Self {
        let (socket, url) = bind();
        Self {
            url,
            _bound: socket,
        }
    }
}

/// Takes connections and never reads from them.
pub struct SilentPort {
    pub url: String,
    _listener: TcpListener,
}

impl SilentPort {
    pub fn new() -> Self {
        let (socket, url) = bind();
        Self {
            url,
            _listener: socket.listen(64).unwrap(),
        }
    }
}

/// For requests that an HTTP client would not send.
pub struct RawConnection(TcpStream);

impl RawConnection {
    pub async fn open(url: &str) -> Self {
        Self(
            TcpStream::connect(url.trim_start_matches("http://"))
                .await
                .unwrap(),
        )
    }

    pub async fn write(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    /// Reads until `end` has arrived or the gateway closes the connection.
    pub async fn read_until(&mut self, end: &str) -> String {
        read_until(&mut self.0, end).await
    }

    /// The same, while sending a space every tenth of a second.
    pub async fn trickle_until(&mut self, end: &str) -> String {
        let (reader, mut writer) = self.0.split();
        let trickle = async {
            loop {
                writer.write_all(b" ").await.ok();
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            received = read_until(reader, end) => received,
            never = trickle => never,
        }
    }
}

async fn read_until(mut reader: impl AsyncRead + Unpin, end: &str) -> String {
    let mut received = Vec::new();
    while !String::from_utf8_lossy(&received).contains(end) {
        let read = within(
            "the gateway to answer or close",
            reader.read_buf(&mut received),
        );
        if matches!(read.await, Ok(0) | Err(_)) {
            break;
        }
    }
    String::from_utf8_lossy(&received).into_owned()
}
