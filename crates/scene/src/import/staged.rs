//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

/// Takes the place of its target on `commit`. Until then it has no name, so not even a killed
/// process leaves part of it behind.
pub struct StagedFile {
    file: BufWriter<File>,
    /// `None` for a pipe or a device, which is written directly and must never be replaced.
    target: Option<PathBuf>,
}

impl StagedFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing
            .as_ref()
            .is_some_and(|found| found.permissions().readonly())
        {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        // These may lead to a file that the shell has opened for appending.
        let inherited = path == "/dev/stdout" || path.starts_with("/dev/fd");
        let (file, target) = if inherited || existing.is_some_and(|found| !found.is_file()) {
            (File::options().append(true).open(path)?, None)
        } else if path
            .as_os_str()
            .to_string_lossy()
            .ends_with(std::path::is_separator)
        {
            return Err(io::ErrorKind::IsADirectory.into());
        } else {
            // Resolved, so that a link to the file stays a link.
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            (tempfile::tempfile_in(folder_of(&target))?, Some(target))
        };
        Ok(Self {
            file: BufWriter::new(file),
            target,
        })
    }

    pub fn commit(self) -> io::Result<()> {
        let mut written = self.file.into_inner()?;
        let Some(target) = self.target else {
            return Ok(());
        };
        // Opened like any new file, and so with the user's usual permissions.
        let mut named =
            tempfile::Builder::new().make_in(folder_of(&target), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&target) {
            named.as_file().set_permissions(old.permissions())?;
        }
        written.rewind()?;
        io::copy(&mut written, named.as_file_mut())?;
        named.as_file().sync_data()?;
        named.persist(target)?;
        Ok(())
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
