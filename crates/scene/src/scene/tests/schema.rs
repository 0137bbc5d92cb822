//! Generates the JSON Schema from the definitions, and checks that the shipped one is current.

use std::borrow::Cow;
use std::path::Path;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::import::values::{Number, Quantity, Word, Words};
use crate::scene::description::FORMAT;
use crate::scene::{SCHEMA, SceneDef, check_text};

impl<Q: Quantity> JsonSchema for Number<Q> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let (least, most) = Q::BOUNDS.range.into_inner();
        let kind = if Q::BOUNDS.whole { "integer" } else { "number" };
        json_schema!({ "type": kind, "minimum": least, "maximum": most })
    }
}

impl<T: Words> JsonSchema for Word<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": T::WORDS })
    }
}

/// TOML has no null, and the reader refuses unknown keys.
fn fit_to_toml(schema: &mut Schema) {
    let is_null = |it: &Value| it.is_null() || it == "null" || it["type"] == "null";
    for key in ["type", "enum", "anyOf"] {
        if let Some(choices) = schema.get_mut(key).and_then(Value::as_array_mut) {
            choices.retain(|it| !is_null(it));
        }
    }
    if let Some([only]) = schema
        .get("type")
        .and_then(Value::as_array)
        .map(Vec::as_slice)
    {
        schema.insert("type".into(), only.clone());
    }
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
}

fn generate() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(fit_to_toml));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<SceneDef>()
        .to_value();
    for &(key, most) in FORMAT.lists {
        schema["properties"][key]["maxItems"] = most.into();
    }
    for body in ["BodyDef", "SoftBodyDef"] {
        schema["definitions"][body]["oneOf"] =
            json!([{ "required": ["mesh"] }, { "required": ["shape"] }]);
    }
    let body = &mut schema["definitions"]["BodyDef"];
    body["not"] = json!({ "required": ["mass", "density"] });
    body["dependencies"] = json!({ "centre_of_mass": ["mass"], "inertia": ["mass"] });
    for key in ["part", "units", "up", "origin", "chord_tolerance"] {
        body["dependencies"][key] = json!(["mesh"]);
    }
    for table in FORMAT.typed {
        let definition = &mut schema["definitions"][table.definition];
        let keys = definition["properties"].as_object().unwrap().keys();
        let rule = |row: &[&'static str; 3]| {
            let taken = Vec::from_iter(keys.clone().filter(|key| table.takes(row, key)));
            let required = Vec::from_iter(row[1].split_whitespace());
            json!({
                "if": { "properties": { "type": { "const": row[0] } } },
                "then": { "required": required, "propertyNames": { "enum": taken } },
            })
        };
        definition["allOf"] = table.types.iter().map(rule).collect();
    }
    schema
}

/// JSON with a line for each key of a table, however much is said about that key.
fn layout(value: &Value, depth: usize) -> String {
    let is_outer = value.get("properties").is_some() || depth % 2 == 1 && depth < 4;
    let Some(entries) = value.as_object().filter(|_| is_outer) else {
        return value.to_string();
    };
    let indent = "  ".repeat(depth);
    let line = |(key, value)| format!("{indent}  {}: {}", json!(key), layout(value, depth + 1));
    format!(
        "{{\n{}\n{indent}}}",
        Vec::from_iter(entries.iter().map(line)).join(",\n")
    )
}

#[test]
fn the_shipped_schema_is_current() {
    let text = layout(&generate(), 0) + "\n";
    if std::env::var_os("TANGERE_WRITE_SCHEMA").is_some() {
        let path = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../config/scene.schema.json"
        );
        return std::fs::write(path, text).unwrap();
    }
    let remedy = "run `TANGERE_WRITE_SCHEMA=1 cargo test -p tangere-scene schema`";
    assert!(
        text.lines().eq(SCHEMA.lines()),
        "config/scene.schema.json is out of date; {remedy}"
    );
}

/// A value that suits each key that some type requires.
fn sample(key: &str) -> &'static str {
    match key {
        "radius" | "length" | "diameter" | "module" | "damping" | "amplitude" | "frequency" => "1",
        "pitch" | "lever" => "0.1",
        "teeth" => "20",
        "profile" | "outline" => "[[0, 0], [1, 0], [0, 1]]",
        "points" => "[[0, 0, 0], [1, 0, 0]]",
        "rotations" => "[{ w = 1 }, { w = 1 }]",
        "parts" => "[{ type = 'plane' }]",
        "region" => "{ type = 'sphere', position = [0, 0, 0], radius = 1 }",
        _ => "[1, 1, 1]",
    }
}

#[test]
fn each_type_needs_just_the_keys_that_the_schema_requires() {
    let schema = generate();
    let places = [
        ("ShapeType", "[[body]]\nname = 'a'\n[body.shape]"),
        ("FixtureType", "[[fixture]]\nname = 'a'"),
        (
            "RegionType",
            "[[fixture]]\nname = 'a'\ntype = 'keep_out'\n[fixture.region]",
        ),
    ];
    assert_eq!(places.len(), FORMAT.typed.len());
    for (table, (words, place)) in FORMAT.typed.iter().zip(places) {
        let listed = Value::from_iter(table.types.iter().map(|row| row[0]));
        assert_eq!(listed, schema["definitions"][words]["enum"]);
        for [kind, required, _] in table.types {
            let without = |absent| {
                let keys = required.split_whitespace().filter(|&key| key != absent);
                let keys = String::from_iter(keys.map(|key| format!("{key} = {}\n", sample(key))));
                check_text(
                    &format!("version = 1\n{place}\ntype = '{kind}'\n{keys}"),
                    Path::new(""),
                )
            };
            assert_eq!(without(""), Ok(()), "{kind}");
            for key in required.split_whitespace() {
                let message = without(key).unwrap_err().message;
                assert!(message.contains(&format!("has no `{key}`")), "{message}");
            }
        }
    }
}
