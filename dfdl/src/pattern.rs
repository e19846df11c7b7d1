//! DFDL's regular expressions, which match from the start of a text.
//!
//! `\w{0,4000}` is too large to compile with all of Unicode in `\w`. So where a pattern cannot tell one letter beyond
//! ASCII from another, `\w` holds a single one of them, and the text's are replaced by that.

use fancy_regex::Regex;

const LETTER: char = 'é';
const DIGIT: char = '٠';

pub struct Pattern {
    regex: Regex,
    has_stand_ins: bool,
}

impl Pattern {
    /// With `is_whole` it is a facet, in which `^` and `$` are ordinary characters.
    pub fn compile(source: &str, is_whole: bool) -> Result<Self, String> {
        let names_characters = [r"\p", r"\P", r"\x", r"\u", r"\U"].iter().any(|escape| source.contains(escape));
        let has_stand_ins = source.is_ascii() && !names_characters && source.to_lowercase().contains(r"\w");
        let (mut text, mut characters, mut classes) = (String::from(r"\A(?:"), source.chars(), 0usize);
        while let Some(character) = characters.next() {
            match character {
                '\\' => match characters.next() {
                    Some('w') if has_stand_ins => text += &format!("[0-9A-Za-z_{LETTER}{DIGIT}]"),
                    Some('W') if has_stand_ins => text += &format!("[^0-9A-Za-z_{LETTER}{DIGIT}]"),
                    escaped => text.extend(['\\'].into_iter().chain(escaped)),
                },
                '.' if classes == 0 && !source.contains("(?s") => text += r"[^\r\n]",
                '^' | '$' if classes == 0 && is_whole => text.extend(['\\', character]),
                _ => {
                    classes = (classes + usize::from(character == '[')).saturating_sub(usize::from(character == ']'));
                    text.push(character);
                }
            }
        }
        text += if is_whole { r")\z" } else { ")" };
        let regex = Regex::new(&text)
            .map_err(|error| format!("the regular expression '{source}' is not supported: {error}"))?;
        Ok(Self { regex, has_stand_ins })
    }

    /// How many characters match.
    pub fn matched(&self, text: &str) -> Result<Option<usize>, String> {
        let stand_in = |character: char| match character {
            _ if character.is_ascii() || !character.is_alphanumeric() => character,
            _ if character.is_numeric() => DIGIT,
            _ => LETTER,
        };
        let replaced = (self.has_stand_ins && !text.is_ascii()).then(|| text.chars().map(stand_in).collect::<String>());
        let found = self
            .regex
            .find(replaced.as_deref().unwrap_or(text))
            .map_err(|error| format!("its pattern fails: {error}"))?;
        Ok(found.map(|found| found.as_str().chars().count()))
    }
}
