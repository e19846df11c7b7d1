//! Tab: the words that could stand at the cursor, among them the names of the fields that are really there.

use std::collections::HashSet;

use esql_interp::Evaluated;
use esql_runtime::domain::DomainId;
use esql_runtime::interrupt;
use esql_runtime::view::Prefixes;

use crate::Shell;
use crate::commands::{self, Argument};

const CHILDREN_SEARCHED: usize = 2000;
/// What may be read from disk to follow the path before the cursor.
const READ_FOR_A_PATH: u64 = 16 << 20;
const ROOTS: [&str; 7] = [
    "InputRoot",
    "OutputRoot",
    "Environment",
    "InputLocalEnvironment",
    "OutputLocalEnvironment",
    "InputExceptionList",
    "OutputExceptionList",
];

impl Shell {
    /// Where the word that ends `before` starts, and what could replace it.
    pub(crate) fn complete(&mut self, before: &str) -> (usize, Vec<String>) {
        let (argument, text) = match self.as_command(before).map(|_| before.trim_start().split_once(' ')) {
            Some(Some((name, text))) => {
                (commands::find(name.trim_start_matches(':')).map(|found| found.argument), text)
            }
            Some(None) if before.starts_with(':') => return (1, starting_with(&before[1..], commands::names())),
            _ => (None, before),
        };
        let (offset, Some(Place { start, dot })) = (before.len() - text.len(), place_of_path(text)) else {
            return (before.len(), Vec::new());
        };
        let word = &text[start..];
        let words = match (argument, dot) {
            (Some(Argument::Module), _) => {
                starting_with(word, self.session.program().modules().iter().map(|module| module.full_name()))
            }
            (Some(Argument::Topic), _) => starting_with(word, commands::names().chain(self.routine_names())),
            (Some(Argument::Other | Argument::Files), _) => Vec::new(),
            (_, Some(dot)) => match self.steps(&text[start..dot], &text[dot + 1..], argument.is_some()) {
                Some(steps) => return (offset + dot + 1, steps),
                None => starting_with(word, esql_stdlib::constants::names()),
            },
            (Some(Argument::Path), None) => {
                let steps = self.steps("", word, true).filter(|steps| !steps.is_empty());
                steps.unwrap_or_else(|| starting_with(word, self.variable_names()))
            }
            (_, None) => self.words(word),
        };
        (offset + start, words)
    }

    fn words(&self, word: &str) -> Vec<String> {
        // A variable that is begun in its own case is what is meant.
        let own: Vec<_> = self.variable_names().filter(|name| name.starts_with(word)).collect();
        let is_capitals = !word.contains(char::is_lowercase);
        if word.is_empty() || !own.is_empty() && !is_capitals {
            return own;
        }
        let keywords = esql_grammar::KEYWORDS.iter().map(|&keyword| keyword.to_owned());
        let constants = esql_stdlib::constants::names().filter(|name| word.len() > 1 && name.starts_with(word));
        let constants = constants.map(|name| name.split_inclusive('.').next().unwrap_or_default().to_owned());
        starting_with(word, self.variable_names().chain(self.routine_names()).chain(keywords).chain(constants))
    }

    fn variable_names(&self) -> impl Iterator<Item = String> + use<> {
        let predefined = ROOTS.into_iter().chain(["InputBody", "InputProperties"]).map(str::to_owned);
        self.session.variables().into_iter().map(|(name, ..)| name).chain(predefined)
    }

    fn routine_names(&self) -> impl Iterator<Item = String> {
        let builtins = esql_stdlib::all().flat_map(|builtin| builtin.names).filter_map(|name| name.split(' ').next());
        self.session.routines().map(|(name, ..)| name).chain(builtins).map(str::to_owned)
    }

    /// The steps under `path` that start with `word`, or whose name does. `None` if `path` is no field.
    fn steps(&mut self, path: &str, word: &str, may_be_relative: bool) -> Option<Vec<String>> {
        // Tab must change nothing, so it calls nothing.
        if path.match_indices('(').any(|(at, _)| path[..at].trim_end().ends_with(is_in_name)) {
            return None;
        }
        let evaluate = || Ok(if may_be_relative { self.locate(path) } else { self.evaluate(path) }.ok());
        let Ok(Some(Some(Evaluated::Field(parent)))) = interrupt::reading_at_most(READ_FOR_A_PATH, evaluate) else {
            return None;
        };
        let (namespaces, tree) = (self.session.namespaces(), &mut self.session.vm.tree);
        let (mut steps, mut seen) = (Vec::new(), HashSet::new());
        for child in tree.glimpse(parent, CHILDREN_SEARCHED).children {
            if !seen.insert((tree.name(child), tree.kind(child))) {
                continue;
            }
            let step = Prefixes(&namespaces).step(tree, child).0;
            let is_begun = has_start(&step, word) || has_start(tree.local_name(child), word.trim_start_matches('"'));
            let is_clutter = word.is_empty() && step.contains("NamespaceDecl)");
            if is_begun && !is_clutter && !steps.contains(&step) {
                steps.push(step);
            }
        }
        if steps.is_empty() && !path.is_empty() && tree.domain(parent) == DomainId::MESSAGE {
            let domains = DomainId::all().filter(|domain| domain.is_header() || domain.parser().is_ok());
            steps = starting_with(word, domains.map(|domain| domain.name().to_owned()));
        }
        Some(steps)
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn has_start(word: &str, start: &str) -> bool {
    word.to_lowercase().starts_with(&start.to_lowercase())
}

fn starting_with(start: &str, words: impl Iterator<Item = String>) -> Vec<String> {
    let mut words: Vec<_> = words.filter(|word| has_start(word, start)).collect();
    words.sort();
    words.dedup();
    words
}

/// Where a path starts, and its last dot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    start: usize,
    dot: Option<usize>,
}

/// The path that `text` ends in. `None` inside a string that is not part of a step.
fn place_of_path(text: &str) -> Option<Place> {
    let (mut place, mut quote) = (Place { start: 0, dot: None }, None);
    // The paths around each open bracket, and where that bracket is.
    let mut outer: Vec<(Place, usize)> = Vec::new();
    for (at, character) in text.char_indices() {
        let fresh = Place { start: at + character.len_utf8(), dot: None };
        match character {
            _ if quote.is_some() => quote = quote.filter(|&open| open != character),
            '\'' | '"' => quote = Some(character),
            '(' | '[' | '{' => outer.push((std::mem::replace(&mut place, fresh), at)),
            ')' | ']' | '}' => place = outer.pop().map_or(fresh, |(around, _)| around),
            '.' => place.dot = Some(at),
            '*' if text[..at].ends_with(['.', ':', ')']) => {}
            _ if is_in_name(character) || character == ':' => {}
            _ => place = fresh,
        }
    }
    // A step that has got as far as `.{'urn:` or `.(XMLNSC.` is still one word.
    match outer.last() {
        Some(&(around, at))
            if around.dot.map_or(around.start, |dot| dot + 1) == at
                && (text[at..].starts_with("{'") || around.dot.is_some() && text[at..].starts_with("(XML")) =>
        {
            Some(around)
        }
        _ => (quote != Some('\'')).then_some(place),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_at_the_cursor_is_found() {
        for (text, expected) in [
            ("SET a = LENGTH(In.b", Some(("In", "b"))),
            ("1+r.{'a.b c'}:x[i + 1].\"p q", Some(("r.{'a.b c'}:x[i + 1]", "\"p q"))),
            ("r.*:a.{'urn:", Some(("r.*:a", "{'urn:"))),
            ("r.x[q.", Some(("q", ""))),
            ("a || 'r.x", None),
        ] {
            let found =
                place_of_path(text).and_then(|Place { start, dot }| Some((&text[start..dot?], &text[dot? + 1..])));
            assert_eq!(found, expected, "{text}");
        }
    }
}
