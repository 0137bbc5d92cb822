//! Streams of replies that a task of their own writes.

use std::io::Read;
use std::pin::Pin;
use std::time::Duration;

use tangere_proto::FileChunk;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status};

use crate::server::access::Place;

pub(crate) const FILE_CHUNK_BYTES: usize = 64 << 10;
/// How long an upload or a download may stand still.
pub(crate) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Sender<T> = mpsc::Sender<Result<T, Status>>;
pub(crate) type Replies<T> = ReceiverStream<Result<T, Status>>;

/// Streams what `work` sends, at most `room` ahead of the client, and then its error if it fails.
/// The call's `place` is free as soon as the work has ended.
pub(crate) fn stream<T: Send + 'static, F: Future<Output = Result<(), Status>> + Send + 'static>(
    place: Place,
    room: usize,
    work: impl FnOnce(Sender<T>) -> F,
) -> Response<Replies<T>> {
    let (sender, replies) = mpsc::channel(room);
    let work = work(sender.clone());
    // Boxed, since tokio's task is compiled again for each type of future.
    let task: Pin<Box<dyn Future<Output = ()> + Send>> = Box::pin(async move {
        let end = work.await;
        drop(place);
        if let Err(status) = end {
            // It fails only if the client has gone.
            let _ = sender.send(Err(status)).await;
        }
    });
    tokio::spawn(task);
    ReceiverStream::new(replies).into()
}

/// A stream's sending end, for a thread that may block.
pub(crate) struct BlockingSender<T> {
    pub(crate) sender: Sender<T>,
    pub(crate) runtime: Handle,
}

impl<T> BlockingSender<T> {
    pub(crate) fn send(&self, message: T) -> Result<(), Status> {
        let sent = async {
            self.sender
                .send_timeout(Ok(message), TRANSFER_TIMEOUT)
                .await
        };
        let unread = |_| Status::deadline_exceeded("no chunk was read for 30 s; ask again");
        self.runtime.block_on(sent).map_err(unread)
    }

    pub(crate) fn send_file(
        &self,
        name: &str,
        mut file: impl Read,
        mut wrap: impl FnMut(FileChunk) -> T,
    ) -> Result<(), Status> {
        loop {
            let (name, mut data) = (name.to_owned(), Vec::new());
            match (&mut file)
                .take(FILE_CHUNK_BYTES as u64)
                .read_to_end(&mut data)?
            {
                0 => return Ok(()),
                _ => self.send(wrap(FileChunk { name, data }))?,
            }
        }
    }
}
