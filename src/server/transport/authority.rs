//! Rewrites the `:authority` header, so that gRPC's C library (Python, C++) can use a Unix socket.
//!
//! That library sends the socket's percent-encoded path as `:authority`, for which `h2` resets the
//! stream. Nothing here reads that header, so each `%` in it becomes `-` on the way in. The length
//! stays, and with it the two ends' header tables.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;

const PREFACE_BYTES: usize = 24;
/// The frame types HEADERS and CONTINUATION.
const HEADER_FRAMES: [u8; 2] = [1, 9];
/// The header's name as that library spells it: with its length, and not compressed.
const NAME: &[u8] = b"\x0a:authority";

/// Follows a client's HTTP/2 frames, however the reads divide them.
#[derive(Default)]
struct FrameScanner {
    /// The part of the next frame's nine-byte head that has come.
    head: arrayvec::ArrayVec<u8, 9>,
    /// Bytes until that head begins.
    payload: usize,
    in_headers: bool,
    field: Field,
}

#[derive(Clone, Copy)]
enum Field {
    /// So many bytes of [`NAME`] have just passed.
    Name(usize),
    /// The value's length is 127 plus the next byte. A value of over 254 bytes is left alone.
    LongLength,
    /// So many bytes of the value are still to come.
    Value(usize),
}

impl Default for Field {
    fn default() -> Self {
        Self::Name(0)
    }
}

impl Field {
    fn after(self, byte: &mut u8) -> Self {
        match (self, usize::from(*byte)) {
            (Self::Name(seen), 127) if seen == NAME.len() => Self::LongLength,
            (Self::Name(seen), length @ 1..127) if seen == NAME.len() => Self::Value(length),
            (Self::Name(seen), _) if NAME.get(seen) == Some(byte) => Self::Name(seen + 1),
            (Self::LongLength, more @ ..128) => Self::Value(127 + more),
            (Self::Value(left), _) => {
                if *byte == b'%' {
                    *byte = b'-';
                }
                if left > 1 {
                    Self::Value(left - 1)
                } else {
                    Self::Name(0)
                }
            }
            _ => Self::Name(usize::from(*byte == NAME[0])),
        }
    }
}

impl FrameScanner {
    fn new() -> Self {
        Self {
            payload: PREFACE_BYTES,
            ..Self::default()
        }
    }

    fn mend(&mut self, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            let (taken, rest) = bytes.split_at_mut(self.payload.clamp(1, bytes.len()));
            bytes = rest;
            if self.payload > 0 {
                self.payload -= taken.len();
                if self.in_headers {
                    self.field = taken.iter_mut().fold(self.field, Field::after);
                }
                continue;
            }
            self.head.push(taken[0]);
            if let [high, middle, low, kind, _, _, _, _, _] = self.head[..] {
                self.payload = u32::from_be_bytes([0, high, middle, low]) as usize;
                self.in_headers = HEADER_FRAMES.contains(&kind);
                self.head.clear();
            }
        }
    }
}

/// A connection whose `:authority` headers are mended.
pub(crate) struct AuthorityFilter(UnixStream, FrameScanner);

impl AuthorityFilter {
    pub(crate) fn new(stream: UnixStream) -> Self {
        Self(stream, FrameScanner::new())
    }
}

impl AsyncRead for AuthorityFilter {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
        self.1.mend(&mut buffer.filled_mut()[before..]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for AuthorityFilter {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A connection's first bytes, with `authority` in a header and a lookalike in the data.
    fn opening(authority: &str) -> Vec<u8> {
        let frame = |kind, payload: &[u8]| {
            let length = (payload.len() as u32).to_be_bytes();
            [&length[1..], &[kind, 0, 0, 0, 0, 1], payload].concat()
        };
        let length = match authority.len() as u8 {
            short @ ..127 => vec![short],
            long => vec![127, long - 127],
        };
        let others = b"@\x01a\x03%2F";
        let headers = [
            others,
            &b"@"[..],
            NAME,
            &length,
            authority.as_bytes(),
            others,
        ]
        .concat();
        let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        let data = frame(0, b"\x0a:authority\x03%2F");
        [
            preface,
            frame(4, b""),
            data.clone(),
            frame(1, &headers),
            data,
        ]
        .concat()
    }

    #[test]
    fn only_the_authority_changes_however_the_bytes_arrive() {
        for authority in ["localhost", "run%2Ftangere.sock", &"a%2F".repeat(50)] {
            for size in 1..300 {
                let (mut bytes, mut mender) = (opening(authority), FrameScanner::new());
                bytes.chunks_mut(size).for_each(|chunk| mender.mend(chunk));
                assert_eq!(bytes, opening(&authority.replace('%', "-")));
            }
        }
    }
}
