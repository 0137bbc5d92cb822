//! A listening Unix socket, and its file.

use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};

use super::authority::AuthorityFilter;

pub(super) struct UnixSocket(UnixListener, SocketFile);

/// Removes the socket's file when dropped.
struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // If it stays, the next server finds it dead and replaces it.
        let _ = std::fs::remove_file(&self.0);
    }
}

impl UnixSocket {
    pub(super) fn bind(path: &Path) -> io::Result<Self> {
        if is_dead_socket(path) {
            std::fs::remove_file(path)?;
        }
        let socket = Self(UnixListener::bind(path)?, SocketFile(path.to_owned()));
        socket.0.set_nonblocking(true)?;
        Ok(socket)
    }

    pub(super) fn incoming(self) -> io::Result<impl Stream<Item = io::Result<AuthorityFilter>>> {
        let Self(listener, file) = self;
        let streams = UnixListenerStream::new(tokio::net::UnixListener::from_std(listener)?);
        Ok(streams.map(move |stream| {
            let _held = &file;
            stream.map(AuthorityFilter::new)
        }))
    }
}

/// Whether a killed server left this socket behind. No other kind of file is ever replaced.
fn is_dead_socket(path: &Path) -> bool {
    let is_socket = path
        .symlink_metadata()
        .is_ok_and(|it| it.file_type().is_socket());
    is_socket
        && UnixStream::connect(path).is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused)
}
