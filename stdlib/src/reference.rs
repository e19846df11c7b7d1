//! The function reference, made from the declarations.

use crate::Builtin;
use crate::functions::FAMILIES;

const INTRODUCTION: &str = "\
# Functions

<!-- Generated from the declarations in stdlib/src/functions. To rewrite it: ESQL_BLESS=1 cargo test -p esql-stdlib -->

Names may be written in any case. A NULL argument gives NULL unless the entry says otherwise. A *string* is a
CHARACTER, BLOB or BIT value, whose *elements* are characters, bytes or bits; the strings of one call must have one type.
Each example shows its result cast to CHARACTER, in the time zone UTC. [Compatibility](compatibility/values.md) lists
the points where the result may differ from IBM's.
";

/// The text of `docs/functions.md`.
pub fn reference_markdown() -> String {
    let mut page = format!("{INTRODUCTION}\n| Family | Functions |\n| --- | --- |\n");
    for family in FAMILIES {
        let links: Vec<_> = family.builtins.iter().map(|builtin| link(builtin.name())).collect();
        page += &format!("| {} | {} |\n", link(family.title), links.join(", "));
    }
    for family in FAMILIES {
        page += &format!("\n## {}\n", family.title);
        for builtin in family.builtins {
            page += &format!("\n### {}\n\n{}", builtin.name(), builtin.help());
        }
    }
    page
}

fn link(heading: &str) -> String {
    format!("[{heading}](#{})", heading.to_lowercase().replace(' ', "-"))
}

impl Builtin {
    /// The function's entry in the reference, as Markdown that also reads well in a terminal.
    pub fn help(&self) -> String {
        let mut entry = format!("```sql\n{}\n```\n\n{}\n", self.syntax, self.description());
        let aliases: Vec<_> = self.names[1..].iter().filter(|name| !name.contains(' ')).copied().collect();
        if !aliases.is_empty() {
            entry += &format!("\nAlso: `{}`.\n", aliases.join("`, `"));
        }
        if !self.examples.is_empty() {
            let lines = self.examples.iter().map(|(example, result)| format!("{example}  -- {result}\n"));
            entry += &format!("\n```sql\n{}```\n", lines.collect::<String>());
        }
        entry
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_reference_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");
        let page = super::reference_markdown();
        if std::env::var_os("ESQL_BLESS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
        assert!(committed == page, "docs/functions.md is stale: run ESQL_BLESS=1 cargo test -p esql-stdlib");
    }

    #[test]
    fn each_name_finds_its_own_declaration() {
        for builtin in crate::all() {
            for name in builtin.names {
                assert_eq!(crate::lookup(&name.to_lowercase()).map(|found| found.syntax), Some(builtin.syntax));
            }
        }
    }
}
