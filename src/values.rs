//! The values of options that several commands take.

use esql_runtime::CodePage;
use esql_runtime::domain::DomainId;

pub fn domain(name: &str) -> Result<DomainId, String> {
    let domain = DomainId::from_name(&name.to_ascii_uppercase());
    domain.and_then(|domain| domain.parser().map(|_| domain)).map_err(|exception| exception.text)
}

pub fn code_page(ccsid: &str) -> Result<CodePage, String> {
    CodePage::new(ccsid.parse().map_err(|_| "a CCSID is a number, such as 1208 for UTF-8")?, 0)
        .map_err(|exception| exception.text)
}

/// Parses `NAME=VALUE`.
pub fn definition(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write NAME=VALUE".to_owned())
}
