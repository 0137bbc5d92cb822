//! Writes an MCAP file that is whole after every flush.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::io::{Seek, SeekFrom};

use mcap::records::{MessageHeader, op};
use mcap::write::NoSeek;
use mcap::{MAGIC, McapError, WriteOptions, Writer};
use prost::Message;

use super::format::Topic;
use super::syncer::Syncer;

/// `recorded.proto` with what it imports, which every channel has as its schema.
const SCHEMA: &[u8] = tangere_proto::RECORDED_DESCRIPTORS;
/// More than this many bytes are not kept waiting for a flush.
const MOST_WAITING: usize = 1 << 20;

pub(super) struct Sink {
    writer: Writer<NoSeek<EndedFile>>,
    /// By topic, each with its next sequence number.
    channels: Vec<(u16, u32)>,
    waiting: usize,
    syncer: Syncer,
}

fn write_at(mut file: &File, bytes: &[u8], place: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(place))?;
    file.write_all(bytes)
}

impl Sink {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let twin = file.try_clone()?;
        let syncer = Syncer::start(move || twin.sync_data())?;
        let file = EndedFile {
            file,
            length: 0,
            waiting: Vec::new(),
            failed: false,
        };
        let options = WriteOptions::new()
            .library(concat!("tangere ", env!("CARGO_PKG_VERSION")))
            .chunk_size(None)
            .disable_seeking(true);
        let mut writer = options.create(NoSeek::new(file)).map_err(as_io)?;
        let channel = |(_, topic, message)| {
            let schema = writer.add_schema(message, "protobuf", SCHEMA)?;
            let channel = writer.add_channel(schema, topic, "protobuf", &BTreeMap::new())?;
            Ok((channel, 0))
        };
        let channels: Result<_, _> = Topic::ALL.into_iter().map(channel).collect();
        Ok(Self {
            channels: channels.map_err(as_io)?,
            writer,
            waiting: 0,
            syncer,
        })
    }

    /// `time` is in nanoseconds since 1970.
    pub(super) fn write(
        &mut self,
        topic: Topic,
        time: u64,
        message: &impl Message,
    ) -> io::Result<()> {
        let (channel_id, sequence) = &mut self.channels[topic as usize];
        let header = MessageHeader {
            channel_id: *channel_id,
            sequence: *sequence,
            log_time: time,
            publish_time: time,
        };
        *sequence = sequence.wrapping_add(1);
        let bytes = message.encode_to_vec();
        (self.writer.write_to_known_channel(&header, &bytes)).map_err(as_io)?;
        self.waiting += bytes.len();
        match self.waiting > MOST_WAITING {
            true => self.flush(),
            false => Ok(()),
        }
    }

    /// What is written by now outlives the process, and soon a loss of power.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.waiting = 0;
        self.writer.flush().map_err(as_io)?;
        self.syncer.ask()
    }

    /// Adds the index, and waits for the disk.
    pub(super) fn finish(mut self) -> io::Result<()> {
        // Apart from the index, which may be what does not fit.
        self.flush()?;
        self.writer.finish().map_err(as_io)?;
        let mut ended = self.writer.into_inner().into_inner();
        ended.flush()?;
        self.syncer.finish().and(ended.file.sync_all())
    }
}

fn as_io(error: McapError) -> io::Error {
    match error {
        McapError::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// Follows each flush with the ending of a file that has no index, for the next to write over.
/// So the file of a server that was killed needs no repair before other programs open it.
struct EndedFile {
    file: File,
    /// Without the ending.
    length: u64,
    waiting: Vec<u8>,
    failed: bool,
}

/// The end of the data, and a footer that points to nothing. A checksum of zero is none.
fn ending() -> Vec<u8> {
    let zeros =
        |code, size: usize| [&[code], &(size as u64).to_le_bytes()[..], &vec![0; size]].concat();
    [&zeros(op::DATA_END, 4), &zeros(op::FOOTER, 20), MAGIC].concat()
}

impl Write for EndedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.waiting.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.waiting);
        let added = bytes.len() as u64;
        if self.failed || added == 0 {
            return Ok(());
        }
        if !bytes.ends_with(MAGIC) {
            bytes.extend(ending());
        }
        let written = write_at(&self.file, &bytes, self.length);
        if written.is_ok() {
            self.length += added;
            return written;
        }
        self.failed = true;
        // The old ending goes back into space that the file has. Failing that, it reads as cut short.
        let ending = if self.length > 0 {
            ending()
        } else {
            Vec::new()
        };
        let _ = (self.file.set_len(self.length + ending.len() as u64))
            .and_then(|()| write_at(&self.file, &ending, self.length));
        written
    }
}
