//! Who may use the administration API.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use esql_flow::engine::Server;
use esql_flow::http::Request;
use esql_flow::settings::{AdminSettings, Secret};
use http::StatusCode;
use subtle::ConstantTimeEq;

use super::Refused;

const FILE: &str = "admin-token";
const SHORTEST: usize = 16;

pub struct Token {
    text: String,
    /// Where it is kept, if the settings give none.
    file: Option<PathBuf>,
}

impl Token {
    pub fn of(settings: &AdminSettings, server: &Server) -> Result<Self, String> {
        let token = match &settings.token {
            Some(secret) => Self { text: secret.reveal(&server.settings.folder)?, file: None },
            None => {
                let file = server.data_folder().map_err(|exception| exception.text)?.join(FILE);
                make_up(&file).map_err(|error| format!("cannot write {}: {error}", file.display()))?;
                Self { text: Secret::File { file: file.clone() }.reveal(Path::new(""))?, file: Some(file) }
            }
        };
        if token.text.len() < SHORTEST || !token.text.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = format!("at least {SHORTEST} characters of ASCII, with no blanks");
            return Err(format!("the administration token {} must be {rule}", token.place()));
        }
        Ok(token)
    }

    pub fn place(&self) -> String {
        self.file.as_ref().map_or("in the settings".into(), |file| format!("in {}", file.display()))
    }

    /// One that the settings give is never shown. A browser does not send what follows `#`.
    pub fn link(&self, url: &str) -> Option<String> {
        self.file.as_ref().map(|_| format!("{url}#token={}", self.text))
    }

    pub fn admit(&self, request: &Request<impl Sized>) -> Result<(), Refused> {
        let header = request.header(http::header::AUTHORIZATION);
        let given = header.as_ref().and_then(|header| header.split_once(' '));
        let is_it = |(scheme, token): (&str, &str)| {
            scheme.eq_ignore_ascii_case("Bearer") && token.trim().as_bytes().ct_eq(self.text.as_bytes()).into()
        };
        let refusal = || Refused(StatusCode::UNAUTHORIZED, "this needs the header Authorization: Bearer TOKEN".into());
        given.is_some_and(is_it).ok_or_else(refusal)
    }
}

/// Leaves a file that is there as it is. A temporary file is one that only its owner can read.
fn make_up(file: &Path) -> io::Result<()> {
    if file.exists() {
        return Ok(());
    }
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    writeln!(new, "{:032x}", u128::from_ne_bytes(random))?;
    new.as_file().sync_all()?;
    match new.persist_noclobber(file) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
