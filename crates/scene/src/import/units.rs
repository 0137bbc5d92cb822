//! Units of length.

/// What a file's coordinates are measured in.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Units {
    #[default]
    Metres,
    Centimetres,
    Millimetres,
    Micrometres,
    Inches,
    Feet,
}

impl Units {
    pub const NAMES: [(&str, Self); 6] = [
        ("m", Self::Metres),
        ("cm", Self::Centimetres),
        ("mm", Self::Millimetres),
        ("um", Self::Micrometres),
        ("in", Self::Inches),
        ("ft", Self::Feet),
    ];

    pub fn name(self) -> &'static str {
        let named = Self::NAMES.iter().find(|(_, units)| *units == self);
        named.map_or("m", |(name, _)| name)
    }

    pub fn to_metres(self, length: f64) -> f64 {
        match self {
            Self::Metres => length,
            Self::Centimetres => length / 100.0,
            Self::Millimetres => length / 1000.0,
            Self::Micrometres => length / 1e6,
            Self::Inches => length * 0.0254,
            Self::Feet => length * 0.3048,
        }
    }
}

/// The unit of a file that declares none, given the longest side of its contents, and that of the
/// `rest` of the scene in metres, or zero. A part is seldom over three metres long or ten times the
/// rest, and hardly ever under half a millimetre.
pub fn likely_units(size: f64, rest: f64) -> Units {
    let most_metres = if rest > 0.0 { 10.0 * rest } else { 3.0 };
    match size > most_metres.clamp(0.5, 3.0) {
        true => Units::Millimetres,
        false => Units::Metres,
    }
}

/// Says so if contents of this size are hard to believe in these units, or else in metres.
pub fn unit_doubt(size: f64, units: Option<Units>) -> Option<String> {
    let show = |units: Units| readable(units.to_metres(size));
    let taken = units.unwrap_or_default();
    let likely = match taken.to_metres(size) {
        metres if metres > 10.0 && taken != Units::Millimetres => Units::Millimetres,
        ..5e-4 if taken != Units::Metres => Units::Metres,
        _ if units.is_none() && likely_units(size, 0.0) != taken => Units::Millimetres,
        _ => return None,
    };
    let (name, other) = (taken.name(), likely.name());
    Some(format!(
        "is {} long in `{name}`, and would be {} in `{other}`; if that is meant, set `units = \"{other}\"`",
        show(taken),
        show(likely)
    ))
}

/// A length to three digits, in the unit that suits it.
fn readable(metres: f64) -> String {
    let (length, unit) = match metres {
        1.0.. => (metres, "m"),
        1e-3.. => (metres * 1e3, "mm"),
        _ => (metres * 1e6, "µm"),
    };
    let rounded = format!("{length:.2e}").parse().unwrap_or(length);
    format!("{rounded} {unit}")
}
