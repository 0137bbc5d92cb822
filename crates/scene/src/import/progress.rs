//! Progress bars for work on large files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

static SHOWN: AtomicBool = AtomicBool::new(false);

/// One stage of the work. It draws on standard error, if that is a terminal, until it is dropped.
#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// Lets stages show from now on. A program that embeds the library keeps its terminal.
    pub fn enable() {
        SHOWN.store(true, Ordering::Relaxed);
    }

    /// A stage that works on so many triangles, and cannot say how far it has come.
    pub fn working(doing: &str, triangles: usize) -> Self {
        let message = format!("{doing} {triangles} triangles");
        Self::start(triangles > 200_000, "{spinner} {msg} {elapsed}", message)
    }

    /// A stage that says how far it has come.
    pub(super) fn reading(name: &str, is_large: bool) -> Self {
        Self::doing(&format!("reading {name}"), is_large)
    }

    /// The same, for any other work.
    pub fn doing(what: &str, is_large: bool) -> Self {
        let template = "{spinner} {msg} {wide_bar} {percent}%, {eta} left";
        Self::start(is_large, template, what.to_owned())
    }

    fn start(is_large: bool, template: &str, message: String) -> Self {
        let wanted = is_large && SHOWN.load(Ordering::Relaxed);
        let bar = wanted.then(|| ProgressBar::new(1));
        Self(bar.filter(|bar| !bar.is_hidden()).map(|bar| {
            let style = ProgressStyle::with_template(template);
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.set_message(message);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar.with_finish(ProgressFinish::AndClear)
        }))
    }

    pub fn show(&self, done: usize, whole: usize) {
        if let Some(bar) = &self.0 {
            bar.set_length(whole as u64);
            bar.set_position(done as u64);
        }
    }

    /// The same from a tight loop, on a few of its turns.
    pub(super) fn step(&self, turn: usize, done: usize, whole: usize) {
        if turn.is_multiple_of(1 << 14) {
            self.show(done, whole);
        }
    }
}
