//! An accepted TCP, Unix or TLS connection, which the gate can close.

use std::io::{self, ErrorKind, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;
use tonic::transport::server::Connected;

use crate::server::access::{Gate, Peer};

pub(crate) trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// It holds one of the gate's places, and fails once the gate has given that to another.
pub(crate) struct Socket {
    transport: Box<dyn Transport>,
    peer: Peer,
    /// Under TLS, the socket beneath has it.
    displaced: Option<oneshot::Receiver<()>>,
}

impl Socket {
    /// Nothing if the gate has no room, which closes `transport`.
    pub(crate) fn new(
        transport: Box<dyn Transport>,
        host: Option<IpAddr>,
        gate: &Gate,
    ) -> Option<Self> {
        let (peer, displaced) = gate.connect(host)?;
        Some(Self {
            transport,
            peer,
            displaced: Some(displaced),
        })
    }

    /// Does the TLS handshake.
    pub(crate) async fn secure(self, acceptor: &TlsAcceptor, gate: &Gate) -> io::Result<Self> {
        let peer = self.peer();
        let stream = acceptor.accept(self).await?;
        if let Some([own, ..]) = stream.get_ref().1.peer_certificates() {
            gate.certify(&peer, own);
        }
        Ok(Self {
            transport: Box::new(stream),
            peer,
            displaced: None,
        })
    }

    /// What each request on this connection must carry in its extensions.
    pub(crate) fn peer(&self) -> Peer {
        self.peer.clone()
    }

    fn transport(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut dyn Transport>> {
        if let Some(displaced) = &mut self.displaced
            && (displaced.is_terminated() || Pin::new(displaced).poll(context).is_ready())
        {
            let cause = "a newer connection needed its place";
            return Err(io::Error::new(ErrorKind::ConnectionAborted, cause));
        }
        Ok(Pin::new(&mut *self.transport))
    }
}

impl Connected for Socket {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer()
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.transport(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        (self.transport(context)?).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.transport.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.transport(context)?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.transport(context)?.poll_shutdown(context)
    }
}
