//! Errors in user input, with the file and line at fault.

use std::fmt;
use std::path::{Path, PathBuf};

/// A scene, mesh, trace or argument that cannot be used. Its text gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    file: Option<PathBuf>,
    problem: Problem,
}

impl InputError {
    /// The file at fault, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1, if there is one.
    pub fn line(&self) -> Option<usize> {
        self.problem.line
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = &self.problem.message;
        let text = match (&self.file, self.problem.line) {
            (Some(file), Some(line)) => format!("{}, line {line}: {message}", file.display()),
            (Some(file), None) => format!("{}: {message}", file.display()),
            (None, Some(line)) => format!("line {line}: {message}"),
            (None, None) => message.clone(),
        };
        // A file's contents must not be able to steer the terminal or forge a line of a log.
        text.chars()
            .try_for_each(|letter| match letter.is_control() {
                true => write!(out, "{}", letter.escape_default()),
                false => write!(out, "{letter}"),
            })
    }
}

impl std::error::Error for InputError {}

/// An [`InputError`] before its file is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            line: None,
            message: message.to_string(),
        }
    }

    pub fn at(line: usize, message: impl fmt::Display) -> Self {
        Self {
            line: Some(line),
            message: message.to_string(),
        }
    }

    pub fn in_file(self, file: &Path) -> InputError {
        InputError {
            file: Some(file.to_owned()),
            problem: self,
        }
    }
}

impl From<Problem> for InputError {
    fn from(problem: Problem) -> Self {
        Self {
            file: None,
            problem,
        }
    }
}

/// A user's text as a message shows it: in quotes, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 64;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// A name that a spreadsheet will not run as a formula.
pub fn as_text(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@', '\'']) {
        "'"
    } else {
        ""
    };
    format!("{guard}{name}")
}

/// Says that there is no `kind` of thing called `given`, and offers the nearest known name or,
/// failing that, a list.
pub fn unknown<'a>(kind: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 32;
    let known: Vec<&str> = known.into_iter().collect();
    let plain: String = given.to_lowercase().chars().take(256).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let shortened = plain.len() >= 3 && name.starts_with(&plain);
        strsim::normalized_damerau_levenshtein(&plain, &name).max(if shortened { 0.6 } else { 0.0 })
    };
    let nearest = known
        .iter()
        .map(|name| (likeness(name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(likeness, _)| *likeness >= 0.6);
    let remedy = match nearest {
        Some((_, name)) => format!("did you mean {}?", quoted(name)),
        None if known.is_empty() => "there are none".to_owned(),
        None => {
            let listed: Vec<String> = known.iter().take(LISTED).map(|name| quoted(name)).collect();
            let more = if known.len() > LISTED { ", ..." } else { "" };
            format!("choose from {}{more}", listed.join(", "))
        }
    };
    format!("unknown {kind} {}; {remedy}", quoted(given))
}
