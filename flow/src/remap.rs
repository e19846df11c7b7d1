//! `[urls]` and `[directories]` in `esql.toml`: other places for those that flows name, in properties or in messages.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::settings::Settings;

/// `url` with the longest of `[urls]` that it starts with replaced.
pub fn url<'a>(settings: &Settings, url: &'a str) -> Cow<'a, str> {
    let found = settings.urls.iter().filter_map(|(from, to)| Some((to, after(url, from, &['/', '?'])?)));
    found
        .min_by_key(|(_, rest)| rest.len())
        .map_or(url.into(), |(to, rest)| [to.trim_end_matches('/'), rest].concat().into())
}

/// The same for `[directories]`, where `\` and `/` are alike. `None` if none of them applies.
pub fn directory(settings: &Settings, directory: &str) -> Option<PathBuf> {
    let directory = directory.replace('\\', "/");
    let rest = |from: &String| after(&directory, &from.replace('\\', "/"), &['/']);
    let found = settings.directories.iter().filter_map(|(from, to)| Some((to, rest(from)?)));
    let (to, rest) = found.min_by_key(|(_, rest)| rest.len())?;
    Some(rest.split('/').filter(|part| !part.is_empty()).fold(settings.folder.join(to), |path, part| path.join(part)))
}

/// What follows `start`, if `text` begins with it, in any case, up to a boundary.
fn after<'a>(text: &'a str, start: &str, boundaries: &[char]) -> Option<&'a str> {
    let start = start.trim_end_matches('/');
    let (head, rest) = text.split_at_checked(start.len())?;
    (head.eq_ignore_ascii_case(start) && (rest.is_empty() || rest.starts_with(boundaries))).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_whole_start_is_replaced() {
        let text = "[urls]\n'https://a' = 'http://x/'\n'https://a/b/' = 'http://y/z'\n[directories]\n'C:\\in' = 'here'";
        let settings = Settings::parse(text, "conf/esql.toml".as_ref()).unwrap();
        let urls = ["https://a?q", "https://a/b/c", "https://a/bc", "https://a.org"].map(|it| url(&settings, it));
        assert_eq!(urls, ["http://x?q", "http://y/z/c", "http://x/bc", "https://a.org"]);
        assert_eq!(directory(&settings, "c:/IN\\a\\"), Some("conf/here/a".into()));
        assert_eq!(directory(&settings, "C:\\input"), None);
    }
}
