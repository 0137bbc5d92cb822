//! Corrects the slips of hand-typed TOML that can have only one meaning.

/// A bracket that is open, or the file itself.
#[derive(Default)]
struct Level {
    is_list: bool,
    has_semicolons: bool,
    /// Where the commas that stand between two digits were written.
    commas: Vec<usize>,
}

/// Makes a comment of a title above `version`. Outside quotes and comments, it replaces special
/// spaces, minus signs, semicolons and decimal commas, and lowers the case. The word before an `=`
/// keeps its case, since it may be a user's name. Lines keep their numbers.
pub(super) fn standard_toml(text: &str) -> String {
    let (title, mut rest) = text.split_at(title_length(text));
    let mut plain = String::from_iter(title.lines().map(|_| "#\n"));
    let mut levels = vec![Level::default()];
    while let Some(letter) = rest.chars().next() {
        if let Some(length) = verbatim_length(rest).or_else(|| key_length(&plain, rest)) {
            plain.push_str(&rest[..length]);
            rest = &rest[length..];
            continue;
        }
        rest = &rest[letter.len_utf8()..];
        let (nested, has_room) = (levels.len() > 1, levels.len() < DEEPEST);
        let level = levels.last_mut().expect("the file's level stays");
        let digit = |letter: char| letter.is_ascii_digit();
        let standard = match letter {
            ',' if plain.ends_with(digit) && rest.starts_with(digit) => {
                if level.is_list {
                    level.commas.push(plain.len());
                }
                if level.is_list || may_group(&plain, rest) {
                    ','
                } else {
                    '.'
                }
            }
            ';' if nested => {
                level.has_semicolons = true;
                ','
            }
            '[' | '{' if has_room => {
                let is_list = letter == '[';
                levels.push(Level {
                    is_list,
                    ..Level::default()
                });
                letter
            }
            ']' | '}' if nested => {
                for &comma in level.commas.iter().filter(|_| level.has_semicolons) {
                    plain.replace_range(comma..=comma, ".");
                }
                levels.pop();
                letter
            }
            '\u{2212}' => '-',
            _ if letter.is_whitespace() && !letter.is_ascii() || letter == '\u{feff}' => ' ',
            _ => letter.to_ascii_lowercase(),
        };
        plain.push(standard);
    }
    plain
}

/// Deeper than the TOML reader goes.
const DEEPEST: usize = 128;

/// The length of the lines above `version`, if none of them could be meant as a setting.
fn title_length(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        let words = line.split('#').next().unwrap_or_default().trim();
        if let Some((key, _)) = words.split_once('=') {
            return if key.trim().eq_ignore_ascii_case("version") {
                length
            } else {
                0
            };
        }
        // Such as `skin: 1e-4` or `[body]`.
        let rest = words.trim_start_matches(|it: char| it.is_ascii_lowercase() || it == '_');
        if words.contains('[') || (rest.len() < words.len() && rest.starts_with([':', ' ', '\t'])) {
            return 0;
        }
        length += line.len();
    }
    0
}

/// The length of the comment or the quoted text with which `text` begins, if it does.
fn verbatim_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = match *bytes.first()? {
        b'#' => return Some(text.find('\n').unwrap_or(text.len())),
        quote @ (b'"' | b'\'') => quote,
        _ => return None,
    };
    let run = |at: usize| {
        bytes[at..]
            .iter()
            .take(5)
            .take_while(|&&it| it == quote)
            .count()
    };
    let fence = if run(0) >= 3 { 3 } else { 1 };
    let mut at = fence;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' if quote == b'"' => at += 2,
            b'\n' if fence == 1 => return Some(at),
            _ if run(at) >= fence => return Some(at + if fence == 1 { 1 } else { run(at) }),
            _ => at += 1,
        }
    }
    Some(text.len())
}

/// The length of the bare key that starts `after`, if an `=` follows it.
fn key_length(before: &str, after: &str) -> Option<usize> {
    let is_bare = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    if before.ends_with(is_bare) || !after.starts_with(is_bare) {
        return None;
    }
    let rest = after.trim_start_matches(is_bare);
    let is_key = rest.trim_start().starts_with('=');
    is_key.then_some(after.len() - rest.len())
}

/// Whether a comma between these texts could be grouping thousands, as in `7,850`.
pub(crate) fn may_group(before: &str, after: &str) -> bool {
    let whole = before.bytes().rev().take_while(u8::is_ascii_digit).count();
    let places = after.bytes().take_while(u8::is_ascii_digit).count();
    places == 3 && whole <= 3 && !before[before.len() - whole..].starts_with('0')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_can_mean_only_one_thing_is_made_standard() {
        for (typed, standard) in [
            ("Mass = 0,5", "Mass = 0.5"),
            ("Start.Joint_1 = -INF", "start.Joint_1 = -inf"),
            (
                "a = 0,125\nb = 1500,125\nc = 1,5E-3",
                "a = 0.125\nb = 1500.125\nc = 1.5e-3",
            ),
            ("a = [0,5; \u{2212}1,250;2]", "a = [0.5, -1.250,2]"),
            ("a = [[0,5; 1], [1,2]]", "a = [[0.5, 1], [1,2]]"),
            (
                "a = { W = 0,8; x = 0,6, y = 0 }",
                "a = { W = 0.8, x = 0.6, y = 0 }",
            ),
            ("[[BODY]]\na\u{a0}=\u{202f}TRUE", "[[body]]\na = true"),
            ("Rig 3; left\n\nVersion = 1", "#\n#\nVersion = 1"),
        ] {
            assert_eq!(standard_toml(typed), standard);
        }
    }

    #[test]
    fn text_and_whatever_is_in_doubt_are_left_alone() {
        for text in [
            "density = 7,850",
            "a = [0,0,1]",
            "a = 'É; 0,5' # Isn't 0,5; [\nb = \"\\\"A; \\\\\"\nc = ''",
            "a = '''A\n'B' 0,5''''\nb = \"\"\"\\\"\"\"C\"\"\"",
            "skin: 1e-4\nversion = 1",
            "skin 1e-4\nversion = 1",
            "title\nskin = 1",
            "a = \"unclosed \\",
            "]]; a = \"\\é",
        ] {
            assert_eq!(standard_toml(text), text);
        }
    }
}
