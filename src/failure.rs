//! The ways in which a command fails, and the exit status of each.

use std::io::{self, Write};
use std::process::ExitCode;

pub enum Failure {
    /// Wrong usage, or a file that cannot be read.
    Usage(String),
    /// The sources do not compile, which has been reported.
    Source,
    /// The work went wrong, which has been reported.
    Run,
    /// Whoever was reading the output has what they want.
    ClosedPipe,
}

impl Failure {
    pub fn exit(self) -> ExitCode {
        ExitCode::from(match self {
            Self::Usage(message) => {
                _ = writeln!(io::stderr(), "error: {message}");
                2
            }
            Self::Source => 2,
            Self::Run => 1,
            Self::ClosedPipe => 0,
        })
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::Usage(error.to_string()) }
    }
}
