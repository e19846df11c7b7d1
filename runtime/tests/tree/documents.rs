//! Random documents, with lists wide enough to be read in several steps and passed as pages.

use std::fmt::Write;

use esql_runtime::domain::DomainId;
use fastrand::Rng;

pub const NAMES: [&str; 5] = ["Item", "a", "b", "c", "aNameTooLongToBePredictedOrHeldInline"];
pub const NAMESPACE: &str = "urn:n";

pub fn document(domain: DomainId, random: &mut Rng) -> String {
    let (fields_left, is_indented) = ([40, 600, 4000][random.usize(..3)], random.bool());
    let mut maker = Maker { random, text: String::new(), fields_left, is_indented };
    if domain == DomainId::JSON {
        maker.json_container(0);
    } else {
        maker.text.push_str(["", r#"<?xml version="1.0"?>"#, "<!-- first -->"][maker.random.usize(..3)]);
        write!(maker.text, r#"<Data xmlns:n="{NAMESPACE}">"#).unwrap();
        maker.xml_children(0);
        maker.text.push_str("</Data>");
    }
    maker.text
}

struct Maker<'a> {
    random: &'a mut Rng,
    text: String,
    fields_left: usize,
    is_indented: bool,
}

impl Maker<'_> {
    /// The names of one list: all alike, a few in turn, or more than a page can tally.
    fn names(&mut self, depth: usize) -> Vec<String> {
        let is_wide = self.random.usize(..[3, 2, 60][depth.min(2)]) == 0;
        let count = if is_wide { self.fields_left / 3 } else { self.random.usize(..6).min(self.fields_left) };
        let count = count.max(usize::from(depth == 0));
        self.fields_left = self.fields_left.saturating_sub(count);
        let variety = [1, 1, 2, NAMES.len(), 60][self.random.usize(..5)];
        let name = |which: usize| NAMES.get(which).map_or_else(|| format!("k{which}"), |name| name.to_string());
        let mut names: Vec<_> = (0..count).map(|_| name(self.random.usize(..variety))).collect();
        names.extend(self.random.bool().then(|| name(3)));
        names
    }

    fn nests(&mut self, depth: usize) -> bool {
        depth < 6 && self.random.usize(..5) < [4, 2][depth.min(1)]
    }

    /// Text that no other field has, so that a field is known by its value.
    fn words(&mut self) {
        let repeats = if self.random.usize(..300) == 0 { 3000 } else { self.random.usize(..3) * 25 };
        let words = format!("t{}{}", self.text.len(), "é".repeat(repeats));
        self.text.push_str(&words);
    }

    fn indent(&mut self) {
        self.text.push_str(if self.is_indented { "\n  " } else { "" });
    }

    fn json_container(&mut self, depth: usize) {
        let is_array = self.random.bool();
        self.text.push(if is_array { '[' } else { '{' });
        for (place, name) in self.names(depth).into_iter().enumerate() {
            self.text.extend((place > 0).then_some(','));
            self.indent();
            if !is_array {
                write!(self.text, r#""{name}":"#).unwrap();
            }
            if self.nests(depth) {
                self.json_container(depth + 1);
            } else if self.random.bool() {
                self.text.push('"');
                self.words();
                self.text.push_str(if self.random.usize(..200) == 0 { r#"/\n""# } else { "\"" });
            } else {
                let number = self.text.len();
                let values = [format!("{number}"), format!("-{number}.50"), "null".into(), "true".into()];
                self.text.push_str(&values[self.random.usize(..4)]);
            }
        }
        self.indent();
        self.text.push(if is_array { ']' } else { '}' });
    }

    fn xml_children(&mut self, depth: usize) {
        for name in self.names(depth) {
            self.indent();
            let (prefix, attributes) = match self.random.usize(..30) {
                0 => ("n:", ""),
                1 => ("m:", r#" xmlns:m="urn:m""#),
                2..6 => ("", r#" a="1" n:b='2'"#),
                _ => ("", ""),
            };
            write!(self.text, "<{prefix}{name}{attributes}>").unwrap();
            if self.nests(depth) {
                self.xml_children(depth + 1);
            } else if self.random.usize(..8) > 0 {
                self.words();
            }
            self.text.push_str(["&amp;", "<![CDATA[<]]>", "<!--c-->", "<b/>", ""][self.random.usize(..60).min(4)]);
            write!(self.text, "</{prefix}{name}>").unwrap();
        }
    }
}
