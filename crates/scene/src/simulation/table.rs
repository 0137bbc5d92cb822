//! Parses a trace's CSV table, detecting its header, separator, units and decimal mark.

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Pose, Quaternion};
use crate::import::{Problem, Units, line_at, may_group, parse_number, quoted, unknown};

/// The columns, in the order in which a [`Layout`] holds them.
const COLUMNS: [&str; 10] = ["t", "x", "y", "z", "qw", "qx", "qy", "qz", "tool", "body"];
const POSITION: [usize; 3] = [1, 2, 3];
const ORIENTATION: [usize; 4] = [4, 5, 6, 7];
const TOOL: usize = 8;
const BODY: usize = 9;
/// Each unit of time, and how many of it make a second.
const TIME_UNITS: [(&str, f64); 5] = [
    ("s", 1.0),
    ("ms", 1e3),
    ("us", 1e6),
    ("µs", 1e6),
    ("ns", 1e9),
];
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
/// How many lines may stand above the header.
const LONGEST_TITLE: usize = 100;

/// One row, in seconds and metres.
pub(super) struct Row<'a> {
    pub(super) time: f64,
    /// Unturned, if the table has no orientations.
    pub(super) pose: Pose,
    pub(super) tool: Option<&'a str>,
    /// Read only if there is no `tool`.
    pub(super) body: Option<&'a str>,
}

/// The decimal mark that a table has used so far.
#[derive(Default)]
struct Mark {
    used: Option<u8>,
    /// While every use could be grouping thousands: where the first one's row starts, and why.
    doubt: Option<(usize, String)>,
}

/// Where the header is, and what it says.
pub(super) struct Layout {
    pub(super) line: usize,
    /// The offset of the line after the header.
    body: usize,
    separator: u8,
    titles: Vec<String>,
    places: [Option<usize>; 10],
    counts_per_second: f64,
    units: [Units; 3],
}

impl Layout {
    /// The header is the line, and the separator the one, that names the most columns.
    pub(super) fn find(text: &str) -> Result<Self, Problem> {
        let mut best: Option<(usize, Self)> = None;
        let mut body = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..).take(LONGEST_TITLE + 1) {
            if best.as_ref().is_some_and(|(_, best)| best.is_row(line)) {
                break;
            }
            body += line.len();
            for separator in SEPARATORS {
                let layout = Self::split(line, separator, number, body);
                let named = layout.places.iter().flatten().count();
                // A title may happen to name columns too, so the later line wins a tie.
                if best.as_ref().map_or(named >= 2, |(most, best)| {
                    (named, number) > (*most, best.line)
                }) {
                    best = Some((named, layout));
                }
            }
        }
        let (_, mut layout) = best.ok_or_else(|| {
            Problem::at(
                1,
                "the trace has no header; begin it with `t,x,y,z,qw,qx,qy,qz`",
            )
        })?;
        layout
            .check()
            .map_err(|message| Problem::at(layout.line, message))?;
        layout.take_units_row(text)?;
        Ok(layout)
    }

    fn split(text: &str, separator: u8, line: usize, body: usize) -> Self {
        let titles = split_line(text, separator);
        let names: Vec<String> = titles.iter().map(|title| name_and_unit(title).0).collect();
        let places = COLUMNS.map(|column| names.iter().position(|name| name == column));
        Self {
            line,
            body,
            separator,
            titles,
            places,
            counts_per_second: 1.0,
            units: Default::default(),
        }
    }

    /// Whether a line has numbers for the time and the position.
    fn is_row(&self, line: &str) -> bool {
        let cells = split_line(line, self.separator);
        let number = |place: &Option<usize>| parse_number(cells.get((*place)?)?);
        let mut needed = self.places[..ORIENTATION[0]].iter();
        !line.starts_with('#') && needed.all(|place| number(place).is_some())
    }

    fn check(&mut self) -> Result<(), String> {
        let needed = if ORIENTATION
            .iter()
            .any(|&column| self.places[column].is_some())
        {
            TOOL
        } else {
            ORIENTATION[0]
        };
        if let Some(missing) = self.places[..needed].iter().position(Option::is_none) {
            return Err(format!(
                "the header has no `{}` column; it needs t, x, y and z, and all or none of qw, qx, qy and qz",
                COLUMNS[missing]
            ));
        }
        for place in 0..self.titles.len() {
            let (name, unit) = name_and_unit(&self.titles[place]);
            let Some(column) = COLUMNS.iter().position(|column| *column == name) else {
                continue;
            };
            if self.places[column] != Some(place) {
                return Err(format!("the header has two `{name}` columns; rename one"));
            }
            if let Some(unit) = unit {
                self.set_unit(column, &unit)?;
            }
        }
        Ok(())
    }

    fn set_unit(&mut self, column: usize, unit: &str) -> Result<(), String> {
        match column {
            _ if unit.is_empty() || unit == "-" => {}
            0 => self.counts_per_second = unit_named(unit, &TIME_UNITS)?,
            1..=3 => self.units[column - 1] = unit_named(unit, &Units::NAMES)?,
            _ => {}
        }
        Ok(())
    }

    /// Some loggers put the units in a row of their own, just below the header.
    fn take_units_row(&mut self, text: &str) -> Result<(), Problem> {
        let line = text[self.body..]
            .split_inclusive('\n')
            .next()
            .unwrap_or_default();
        if line.starts_with('#') || line.contains(char::is_numeric) {
            return Ok(());
        }
        let cells = split_line(line, self.separator);
        for (column, place) in self.places.into_iter().enumerate() {
            if let Some(cell) = place.and_then(|place| cells.get(place)) {
                let unit = cell.trim_matches(['(', ')', '[', ']']).to_lowercase();
                self.set_unit(column, &unit)
                    .map_err(|message| Problem::at(self.line + 1, message))?;
            }
        }
        self.body += line.len();
        Ok(())
    }

    pub(super) fn has_orientation(&self) -> bool {
        self.places[ORIENTATION[0]].is_some()
    }

    /// The titles of the columns that are not read.
    pub(super) fn ignored(&self) -> impl Iterator<Item = &str> {
        let titles = self.titles.iter().enumerate();
        titles
            .filter(|(place, title)| !title.is_empty() && !self.places.contains(&Some(*place)))
            .map(|(_, title)| title.as_str())
    }

    /// Hands over each row below the header. A refusal is given that row's line.
    pub(super) fn read_rows(
        &self,
        text: &str,
        mut take: impl FnMut(Row) -> Result<(), String>,
    ) -> Result<(), Problem> {
        let mut reader = reader(&text[self.body..], self.separator);
        let (mut record, mut mark) = (StringRecord::new(), Mark::default());
        // The fewest cells in a row, with where it starts, and the most that end in a number.
        let (mut shortest, mut numeric) = ((usize::MAX, 0), 0);
        let refuse = |start: usize, message: String| {
            let blank = text[start..].bytes().take_while(|&byte| byte == b'\n');
            Problem::at(line_at(text, start + blank.count()), message)
        };
        loop {
            let start = self.body + reader.position().byte() as usize;
            let read = reader.read_record(&mut record);
            if !read.map_err(|error| refuse(start, error.to_string()))? {
                return mark.doubt.map_or(Ok(()), |it| Err(refuse(it.0, it.1)));
            }
            let written = &text[start..self.body + reader.position().byte() as usize];
            if (written.trim().lines().skip(1)).any(|line| self.is_row(line)) {
                let message = "a quote in this row swallows the rows below; close or remove it";
                return Err(refuse(start, message.to_owned()));
            }
            let cells: Vec<&str> = cells(&record, self.separator).collect();
            let remark = written.trim_start().starts_with('#') && cells.len() < self.titles.len();
            // Logs that were joined repeat their header.
            if remark || cells.iter().all(|cell| cell.is_empty()) || cells == self.titles {
                continue;
            }
            let row = self.row(&cells, start, &mut mark);
            take(row.map_err(|message| refuse(start, message))?).map_err(|message| {
                // A misread number is the likelier cause.
                let doubt = mark.doubt.take().filter(|it| it.0 == start);
                refuse(start, doubt.map_or(message, |it| it.1))
            })?;

            // With a cell left out, a later number would pass for the one before it.
            shortest = shortest.min((cells.len(), start));
            let last = (numeric..cells.len()).rfind(|&place| parse_number(cells[place]).is_some());
            numeric = last.map_or(numeric, |place| place + 1);
            if shortest.0 < numeric {
                let message = "this row has fewer cells than others, so one may be missing; \
                    give it a cell, even an empty one, under every title";
                return Err(refuse(shortest.1, message.to_owned()));
            }
        }
    }

    fn row<'a>(&self, cells: &[&'a str], start: usize, mark: &mut Mark) -> Result<Row<'a>, String> {
        let last = self
            .titles
            .iter()
            .rposition(|title| !title.is_empty())
            .unwrap_or(0);
        if cells.iter().skip(last + 1).any(|cell| !cell.is_empty()) {
            return Err("this row has more cells than the header; name every column, and use decimal commas only between semicolons or tabs".into());
        }
        let cell = |column: usize| {
            let cell = self.places[column].and_then(|place| cells.get(place).copied());
            cell.filter(|cell| !cell.is_empty()).ok_or_else(|| {
                format!(
                    "this row has no `{}`; fill it in, or remove the row",
                    COLUMNS[column]
                )
            })
        };
        let mut number = |column: usize| {
            let cell = cell(column)?;
            let refuse =
                |cause: &str| format!("`{}` is {}, {cause}", COLUMNS[column], quoted(cell));
            let number = parse_number(cell)
                .ok_or_else(|| refuse("which is not a finite number; write it like 0.25"))?;
            let Some(at) = cell.find(['.', ',']) else {
                return Ok(number);
            };
            let (whole, used, places) = (&cell[..at], cell.as_bytes()[at], &cell[at + 1..]);
            // Only tables with decimal commas, and so with semicolons, group digits with points.
            let is_doubtful = (used == b',' || self.separator == b';')
                && whole.ends_with(|it: char| it.is_ascii_digit())
                && places.len() == 3
                && may_group(whole, places);
            match mark.used.replace(used) {
                // One of the two may be grouping thousands, and there is no telling which.
                Some(earlier) if earlier != used => {
                    return Err(refuse(
                        "but earlier numbers have the other decimal mark; use one throughout, and do not group thousands",
                    ));
                }
                None if is_doubtful => {
                    let cause = format!(
                        "which could be {number} or {whole}{places}; write it as `{cell}0` or as `{whole}{places}`"
                    );
                    mark.doubt = Some((start, refuse(&cause)));
                }
                _ if is_doubtful => {}
                _ => mark.doubt = None,
            }
            Ok(number)
        };
        let time = number(0)? / self.counts_per_second;
        let mut pose = Pose::default();
        for (axis, column) in POSITION.into_iter().enumerate() {
            pose.position[axis] = self.units[axis].to_metres(number(column)?);
        }
        if self.has_orientation() {
            let [w, x, y, z] = ORIENTATION.map(number);
            pose.orientation = Quaternion {
                w: w?,
                x: x?,
                y: y?,
                z: z?,
            };
        }
        Ok(Row {
            time,
            pose,
            tool: self.places[TOOL].map(|_| cell(TOOL)).transpose()?,
            body: (self.places[BODY].filter(|_| self.places[TOOL].is_none()))
                .map(|_| cell(BODY))
                .transpose()?,
        })
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(separator)
        .from_reader(text.as_bytes())
}

fn split_line(line: &str, separator: u8) -> Vec<String> {
    // NumPy writes its header as a comment.
    let record = reader(line.trim_start_matches('#'), separator)
        .into_records()
        .next();
    let record = record.and_then(Result::ok).unwrap_or_default();
    cells(&record, separator).map(str::to_owned).collect()
}

/// Between columns lined up with spaces, a run of them is one separator.
fn cells(record: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    // A quote that follows a space is left in place by the reader.
    let bare = record.iter().map(|cell| {
        cell.strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .unwrap_or(cell)
    });
    bare.filter(move |cell| separator != b' ' || !cell.is_empty())
}

/// Reads a title such as `Q_W`, `Time` or `x (mm)`.
fn name_and_unit(title: &str) -> (String, Option<String>) {
    let title = title.to_lowercase();
    let (name, unit) = match title.split_once(['(', '[']) {
        Some((name, unit)) => (
            name,
            Some(unit.trim_end_matches([')', ']']).trim().to_owned()),
        ),
        None => (title.as_str(), None),
    };
    let name: String = name
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect();
    (if name == "time" { "t".to_owned() } else { name }, unit)
}

fn unit_named<T: Copy>(name: &str, units: &[(&str, T)]) -> Result<T, String> {
    let found = units.iter().find(|(known, _)| *known == name);
    found
        .map(|(_, unit)| *unit)
        .ok_or_else(|| unknown("unit", name, units.iter().map(|(known, _)| *known)))
}
