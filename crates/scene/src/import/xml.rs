//! An XML document as a tree. Namespaces are not resolved: published files use prefixes that they
//! never declare.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::source::MAX_DEPTH;
use super::{Problem, quoted};

pub(crate) struct Element<'a> {
    start: BytesStart<'a>,
    pub(crate) line: usize,
    /// Without any entities.
    pub(crate) text: Cow<'a, str>,
    pub(crate) children: Vec<Self>,
}

impl<'a> Element<'a> {
    /// The first element of a document, which must be called `root` in a file of this `format`.
    pub(crate) fn parse(text: &'a str, root: &str, format: &str) -> Result<Self, Problem> {
        let refuse = |line, cause: &str| {
            let message = format!("is not a {format} file that can be read: {cause}");
            Problem::at(line, message + "; mend it, or export it again")
        };
        // A list of children has room for four at first.
        let bytes = 4 * size_of::<Self>() * text.matches('<').count();
        crate::memory::check_bytes(bytes as u64, "its elements").map_err(Problem::new)?;
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        let (mut open, mut line, mut counted) = (Vec::<Self>::new(), 1, 0);
        loop {
            let reached = text.len().min(reader.buffer_position() as usize);
            let passed = text.as_bytes()[counted..reached].iter();
            (line, counted) = (line + passed.filter(|&&it| it == b'\n').count(), reached);
            let event = reader.read_event();
            match event.map_err(|it| refuse(line, &quoted(&it.to_string())))? {
                Event::Start(_) if open.len() == MAX_DEPTH => {
                    let cause = format!("its elements nest over {MAX_DEPTH} deep");
                    return Err(refuse(line, &cause));
                }
                Event::Start(start) => open.push(Self {
                    start,
                    line,
                    text: Cow::default(),
                    children: Vec::new(),
                }),
                Event::Text(more) => open.last_mut().into_iter().for_each(|it| {
                    it.text += more.clone().into_inner();
                }),
                Event::End(_) => match (open.pop(), open.last_mut()) {
                    (Some(done), Some(parent)) => parent.children.push(done),
                    (Some(done), None) if done.name() == root => return Ok(done),
                    _ => return Err(refuse(1, &format!("it does not begin with `<{root}>`"))),
                },
                Event::Eof => return Err(refuse(line, &format!("it ends before `</{root}>`"))),
                _ => {}
            }
        }
    }

    /// With its prefix.
    pub(crate) fn full_name(&self) -> &str {
        self.start.name().0
    }

    pub(crate) fn name(&self) -> &str {
        self.full_name().rsplit(':').next().unwrap_or_default()
    }

    /// The children of this name.
    pub(crate) fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |it| it.name() == name)
    }

    pub(crate) fn child(&self, name: &'static str) -> Option<&Self> {
        self.all(name).next()
    }

    /// A blank one counts as absent.
    pub(crate) fn attribute(&self, name: &str) -> Result<Option<Cow<'_, str>>, Problem> {
        let [value] = attributes(&self.start, [name]).map_err(|it| self.blame(it))?;
        Ok(value.filter(|it| !it.trim().is_empty()))
    }

    pub(crate) fn required(&self, name: &str) -> Result<Cow<'_, str>, Problem> {
        self.attribute(name)?.ok_or_else(|| self.lacks(name))
    }

    pub(crate) fn lacks(&self, name: &str) -> Problem {
        let element = quoted(self.name());
        self.blame(format!("{element} has no `{name}`; give it one"))
    }

    pub(crate) fn blame(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::at(self.line, cause)
    }
}

/// The values of the attributes with these names, whatever their namespaces.
pub(super) fn attributes<'e, const N: usize>(
    element: &'e BytesStart,
    names: [&str; N],
) -> Result<[Option<Cow<'e, str>>; N], String> {
    let damaged = || {
        let name = quoted(element.name().0);
        format!("an element {name} has a damaged attribute; export the file again")
    };
    let mut values = [const { None }; N];
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(|_| damaged())?;
        let key = attribute.key.local_name();
        if let Some(at) = names.iter().position(|name| *name == key.as_ref()) {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            values[at] = Some(value.map_err(|_| damaged())?);
        }
    }
    Ok(values)
}
