//! Scratch folders, generated meshes, and runs of the binary.

pub mod device;
pub mod mesh;
mod mesh_formats;
pub mod proto;
pub mod served;
pub mod studio;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// A folder that is removed when the test ends. The binary runs inside it.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    /// The binary, ready to run here with arguments that hold no spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangere"));
        command
            .args(arguments.split_whitespace())
            .env("TANGERE_CACHE", "")
            .current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        Outcome {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs `tangere simulate`, which must succeed, and reads its result.
    #[track_caller]
    pub fn simulate(&self, arguments: &str) -> Vec<Row> {
        self.run(&format!("simulate {arguments} --output result.csv"))
            .succeeded();
        self.rows("result.csv")
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader
            .deserialize()
            .map(|cells| Row(cells.unwrap()))
            .collect()
    }
}

/// How a run of the binary ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts exit status 2, and a message with each of these phrases.
    #[track_caller]
    pub fn refused(&self, phrases: &[&str]) {
        assert_eq!(self.status, Some(2), "expected {phrases:?}: {self:?}");
        assert_mentions(&self.stderr, phrases);
    }
}

#[track_caller]
pub fn assert_mentions(message: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}

/// One row of a result file.
#[derive(Debug)]
pub struct Row(HashMap<String, String>);

impl Row {
    pub fn body(&self) -> &str {
        self.text("body")
    }

    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn numbers<const N: usize>(&self, columns: [&str; N]) -> [f64; N] {
        columns.map(|column| self.0[column].parse().unwrap())
    }

    /// Every number that a rerun must repeat.
    pub fn physics(&self) -> [f64; 14] {
        self.numbers([
            "t", "x", "y", "z", "qw", "qx", "qy", "qz", "fx", "fy", "fz", "tx", "ty", "tz",
        ])
    }
}

/// Text as Excel's "Unicode text" and Notepad's "Unicode" save it.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}
