//! Reads an MCAP file's messages in order, however abruptly it ends.
//!
//! The `mcap` crate's readers skip a record whose opcode they do not know, and so lose a chunk to
//! one flipped bit. Here every byte that decides what is read is checked: a chunk's records by its
//! checksum, and its opcode, lengths and times against each other.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use mcap::MAGIC;
use mcap::records::op;
use tangere_scene::import::Problem;

use super::format::Topic;

/// The bytes of a record's opcode and length.
const HEAD: u64 = 9;
/// The bytes from the end of the data to the end of a file that has no index.
const ENDING: u64 = (HEAD + 4) + (HEAD + 20) + MAGIC.len() as u64;

pub(super) struct Messages {
    file: File,
    length: u64,
    /// Where the record that was last read begins, and where the next does.
    last: u64,
    next: u64,
    /// Whether the file ends as an MCAP file should.
    has_ending: bool,
    /// Whether it has had a chunk. If so, a message outside one is another record with a bad opcode.
    is_chunked: bool,
    topics: HashMap<u16, Topic>,
    /// Those of the last chunk, which was sound.
    waiting: VecDeque<(Topic, Vec<u8>)>,
    /// Whether the end was reached, and its writer had not finished it.
    pub(super) cut_short: bool,
}

fn unreadable(error: io::Error) -> Problem {
    Problem::new(format!("cannot be read: {error}"))
}

fn read_at(mut file: &File, bytes: &mut [u8], place: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(place))?;
    file.read_exact(bytes)
}

impl Messages {
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        // Before opening, which would wait on a pipe.
        let found = path.metadata().map_err(unreadable)?;
        if !found.is_file() {
            return Err(Problem::new("is not a file; name a recording's .mcap file"));
        }
        let (file, length) = (File::open(path).map_err(unreadable)?, found.len());
        let is_magic = |at| {
            let mut bytes = [0; 8];
            read_at(&file, &mut bytes, at).is_ok() && bytes == MAGIC
        };
        if !is_magic(0) {
            let advice = "is not an MCAP file; name one that `tangere serve --record` wrote";
            return Err(Problem::new(advice));
        }
        Ok(Self {
            has_ending: length > 8 && is_magic(length - 8),
            file,
            length,
            last: 0,
            next: MAGIC.len() as u64,
            is_chunked: false,
            topics: HashMap::new(),
            waiting: VecDeque::new(),
            cut_short: false,
        })
    }

    /// The bytes that have been read, and those of the whole file.
    pub(super) fn progress(&self) -> [usize; 2] {
        [self.next, self.length].map(|it| it as usize)
    }

    /// The opcode and the length of the record at `place`, if all of it is there.
    fn head(&self, place: u64) -> Option<(u8, u64)> {
        let mut head = [0; HEAD as usize];
        read_at(&self.file, &mut head, place).ok()?;
        let [code, size @ ..] = head;
        let size = u64::from_le_bytes(size);
        (code != 0 && size <= self.length.checked_sub(place + HEAD)?).then_some((code, size))
    }

    /// The seconds from the first message to the last, by the chunks' headers alone.
    pub(super) fn duration(&self) -> f64 {
        let (mut place, mut first, mut last) = (MAGIC.len() as u64, u64::MAX, 0);
        while let Some((code, size)) = self.head(place).filter(|it| it.0 != op::DATA_END) {
            let mut times = [[0; 8]; 2];
            let bytes = times.as_flattened_mut();
            if code == op::CHUNK && read_at(&self.file, bytes, place + HEAD).is_ok() {
                let [start, end] = times.map(u64::from_le_bytes);
                (first, last) = (first.min(start), last.max(end));
            }
            place += HEAD + size;
        }
        last.saturating_sub(first) as f64 / 1e9
    }

    /// Blames the record that was last read.
    pub(super) fn damaged(&self, cause: impl Display) -> Problem {
        Problem::new(format!(
            "is damaged at byte {0} ({cause}); copy it again, or keep what comes before with \
             `head -c {0}`",
            self.last
        ))
    }

    /// Messages of other topics are passed over.
    pub(super) fn next(&mut self) -> Result<Option<(Topic, Vec<u8>)>, Problem> {
        while self.waiting.is_empty() {
            self.last = self.next;
            let Some((code, size)) = self.head(self.last) else {
                self.cut_short = true;
                // A running recording writes over the ending that the file had when it was opened.
                let has_grown = self.file.metadata().is_ok_and(|it| it.len() > self.length);
                return match self.has_ending && !has_grown {
                    true => Err(self.damaged("a record runs past the end")),
                    false => Ok(None),
                };
            };
            if (code, size) == (op::DATA_END, 4) {
                // Only a finished file has an index after its data.
                self.cut_short = !self.has_ending || self.length - self.last <= ENDING;
                return Ok(None);
            }
            let mut body = vec![0; size as usize];
            (read_at(&self.file, &mut body, self.last + HEAD)).map_err(unreadable)?;
            self.next += HEAD + size;
            match (code, Chunk::parse(&body)) {
                (op::CHUNK, Some(chunk)) if chunk.is_compressed => {
                    return Err(Problem::new(
                        "has been compressed, and only recordings as they were written are read; \
                         use the original, or undo it with `mcap decompress`",
                    ));
                }
                (op::CHUNK, Some(chunk)) => self.take_chunk(&chunk),
                (op::CHUNK | op::DATA_END | op::FOOTER, _) | (_, Some(_)) => None,
                (op::MESSAGE, None) if self.is_chunked => None,
                (_, None) => self.take(code, &body).map(drop),
            }
            .ok_or_else(|| self.damaged("a record fails its checks"))?;
        }
        Ok(self.waiting.pop_front())
    }

    fn take_chunk(&mut self, chunk: &Chunk) -> Option<()> {
        self.is_chunked = true;
        // A checksum of zero is none.
        (chunk.checksum == 0 || chunk.checksum == crc32fast::hash(chunk.records)).then_some(())?;
        let (mut records, mut times) = (Fields(chunk.records), None);
        while let Some([code]) = records.fixed() {
            if let Some(time) = self.take(code, records.sized::<8>()?)? {
                let [first, last] = times.unwrap_or([time; 2]);
                times = Some([time.min(first), time.max(last)]);
            }
        }
        (times.unwrap_or(chunk.times) == chunk.times).then_some(())
    }

    /// Takes any record but a chunk, and gives its time if it is a message.
    fn take(&mut self, code: u8, body: &[u8]) -> Option<Option<u64>> {
        let mut fields = Fields(body);
        match code {
            op::CHANNEL => {
                let (id, _schema) = (fields.number::<2>()? as u16, fields.number::<2>()?);
                let name = fields.sized::<4>()?;
                let known = Topic::ALL.iter().find(|it| it.1.as_bytes() == name);
                self.topics.extend(known.map(|&(topic, ..)| (id, topic)));
            }
            op::MESSAGE => {
                let (channel, _sequence) = (fields.number::<2>()? as u16, fields.number::<4>()?);
                let (time, _published) = (fields.number::<8>()?, fields.number::<8>()?);
                let topic = self.topics.get(&channel);
                (self.waiting).extend(topic.map(|&topic| (topic, fields.0.to_vec())));
                return Some(Some(time));
            }
            // It is not used, but a wrong length could skip the chunks after it.
            op::MESSAGE_INDEX => {
                let (_channel, _entries) = (fields.number::<2>()?, fields.sized::<4>()?);
                fields.0.is_empty().then_some(())?;
            }
            _ => {}
        }
        Some(None)
    }
}

struct Chunk<'a> {
    /// Of its first message and its last.
    times: [u64; 2],
    checksum: u32,
    is_compressed: bool,
    records: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// A record's body as a chunk, if all its lengths agree with that.
    fn parse(body: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(body);
        let (times, size) = (
            [fields.number::<8>()?, fields.number::<8>()?],
            fields.number::<8>()?,
        );
        let chunk = Self {
            times,
            checksum: fields.number::<4>()? as u32,
            is_compressed: !fields.sized::<4>()?.is_empty(),
            records: fields.sized::<8>()?,
        };
        let is_whole = chunk.is_compressed || size == chunk.records.len() as u64;
        (is_whole && fields.0.is_empty()).then_some(chunk)
    }
}

/// The fields of a record that have yet to be read.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    /// A little-endian number of `N` bytes.
    fn number<const N: usize>(&mut self) -> Option<u64> {
        let bytes = self.fixed::<N>()?.into_iter();
        Some(bytes.rfold(0, |high, byte| high << 8 | u64::from(byte)))
    }

    /// The bytes after a length of `N` bytes.
    fn sized<const N: usize>(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number::<N>()?).ok()?;
        self.0.split_off(..length)
    }
}
