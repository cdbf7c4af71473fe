//! Accepts connections, and drops those that would hold resources without using them.

use std::{
    io,
    net::SocketAddr,
    pin::{Pin, pin},
    task::{Context, Poll},
    time::Duration,
};

use axum::{Router, extract::ConnectInfo};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, ReadBuf, Take},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tower::ServiceExt;

use crate::config::Limits;

/// The most that one connection buffers, in each direction; also the largest request head.
const CONNECTION_BUFFER: usize = 128 * 1024;
/// hyper doubles its read buffer whenever a read fills it, and keeps the buffer while the answer
/// streams. Reading one byte less than 16 KiB stops the growth there.
const MAX_READ: u64 = 16 * 1024 - 1;
/// Connections beyond the admitted requests: idle ones, probes, and those being refused.
const SPARE_CONNECTIONS: usize = 4096;
const LINGER: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);

/// Serves until `closing` changes, then gives the connections a moment to flush.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    limits: Limits,
    mut closing: watch::Receiver<()>,
) {
    let max = limits.max_requests.get() as usize + SPARE_CONNECTIONS;
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            _ = closing.changed() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < max => match accepted {
                Ok((socket, peer)) => {
                    let router = router.clone();
                    let closing = closing.clone();
                    connections.spawn(serve_connection(socket, peer, router, limits, closing));
                }
                Err(error) => {
                    tracing::warn!(%error, "accept_failed");
                    tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                }
            },
        }
    }
    drop(listener);
    let flushed = async { while connections.join_next().await.is_some() {} };
    let _ = timeout(LINGER, flushed).await;
    connections.shutdown().await;
}

async fn serve_connection(
    mut socket: TcpStream,
    peer: SocketAddr,
    router: Router,
    limits: Limits,
    mut closing: watch::Receiver<()>,
) {
    let _ = socket.set_nodelay(true);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.clone().oneshot(request)
    });
    {
        let (reader, writer) = socket.split();
        let mut writer = TimeoutWriter::new(writer);
        writer.set_timeout(Some(limits.slow_reader));
        let both = tokio::io::join(ShortReads(reader.take(0)), Box::pin(writer));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(limits.request_read)
                .max_buf_size(CONNECTION_BUFFER)
                .serve_connection(TokioIo::new(both), service)
        );
        tokio::select! {
            biased;
            ended = &mut connection => if ended.is_err() {
                return;
            },
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
    }
    // Closing on an unread body resets the connection, and the client would lose its refusal.
    let _ = socket.shutdown().await;
    let _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
}

struct ShortReads<R>(Take<R>);

impl<R: AsyncRead + Unpin> AsyncRead for ShortReads<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.set_limit(MAX_READ);
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}
