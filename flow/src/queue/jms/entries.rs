//! A map or stream message as XML: `<map><elt name="count" dt="i4">3</elt></map>`, or `<stream>` with no names.

use esql_runtime::domain::from_hex;

use crate::queue::{BodyKind, Property};

/// A name, for a map, and a value that may be null.
pub type Entry = (Option<String>, Option<Property>);

pub fn write(kind: BodyKind, entries: &[Entry]) -> String {
    let mut xml = format!("<{}>", root(kind));
    for (name, value) in entries {
        xml += "<elt";
        if let Some(name) = name {
            xml += " name=\"";
            escape(name, &mut xml);
            xml += "\"";
        }
        let (data_type, text) = value.as_ref().map_or(("null", String::new()), spell);
        xml.extend([" dt=\"", data_type, "\">"]);
        escape(&text, &mut xml);
        xml += "</elt>";
    }
    xml + "</" + root(kind) + ">"
}

pub fn read(kind: BodyKind, xml: &str) -> Result<Vec<Entry>, String> {
    let root = root(kind);
    let document = roxmltree::Document::parse(xml).map_err(|error| format!("the body is no <{root}>: {error}"))?;
    if !document.root_element().has_tag_name(root) {
        return Err(format!("the body is no <{root}>"));
    }
    let entry = |element: roxmltree::Node| {
        let name = element.attribute("name").unwrap_or(element.tag_name().name());
        let (data_type, text) = (element.attribute("dt").unwrap_or("string"), element.text().unwrap_or_default());
        let value = match data_type {
            "null" => None,
            _ => {
                Some(parse(data_type, text).ok_or_else(|| format!("{name} in <{root}> is not of dt=\"{data_type}\""))?)
            }
        };
        Ok(((kind == BodyKind::Map).then(|| name.to_owned()), value))
    };
    document.root_element().children().filter(roxmltree::Node::is_element).map(entry).collect()
}

/// The name of a value's type, and its text.
pub fn spell(value: &Property) -> (&'static str, String) {
    match value {
        Property::Boolean(truth) => ("boolean", u8::from(*truth).to_string()),
        Property::Byte(number) => ("i1", number.to_string()),
        Property::Short(number) => ("i2", number.to_string()),
        Property::Int(number) => ("i4", number.to_string()),
        Property::Long(number) => ("i8", number.to_string()),
        Property::Float(number) => ("r4", number.to_string()),
        Property::Double(number) => ("r8", number.to_string()),
        Property::Text(text) => ("string", text.clone()),
        Property::Bytes(bytes) => ("bin.hex", bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
    }
}

fn parse(data_type: &str, text: &str) -> Option<Property> {
    Some(match (data_type, text.trim()) {
        ("string" | "char", _) => Property::Text(text.into()),
        ("boolean", "1" | "true") => Property::Boolean(true),
        ("boolean", "0" | "false") => Property::Boolean(false),
        ("i1", text) => Property::Byte(text.parse().ok()?),
        ("i2", text) => Property::Short(text.parse().ok()?),
        ("i4", text) => Property::Int(text.parse().ok()?),
        ("i8" | "int", text) => Property::Long(text.parse().ok()?),
        ("r4", text) => Property::Float(text.parse().ok()?),
        ("r8", text) => Property::Double(text.parse().ok()?),
        ("bin.hex", text) => Property::Bytes(from_hex(text)?),
        _ => return None,
    })
}

fn root(kind: BodyKind) -> &'static str {
    if kind == BodyKind::Map { "map" } else { "stream" }
}

fn escape(text: &str, xml: &mut String) {
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | ..' ' => *xml += &format!("&#{};", u32::from(character)),
            _ => xml.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_stay_text() {
        let values = [Some(Property::Text("</elt>&\r\n é".into())), Some(Property::Bytes(vec![0, 255])), None];
        let entries = values.map(|value| (Some("a\"<\tb".to_owned()), value));
        assert_eq!(read(BodyKind::Map, &write(BodyKind::Map, &entries)).unwrap(), entries);
    }

    #[test]
    fn a_value_that_does_not_fit_its_type_is_named() {
        let error = read(BodyKind::Map, "<map><elt name='n' dt='i1'>300</elt></map>").unwrap_err();
        assert_eq!(error, "n in <map> is not of dt=\"i1\"");
    }
}
