//! Parses the files named on standard input, one a line. Prints their errors, and how long parsing took.

use std::time::{Duration, Instant};

fn main() -> std::io::Result<()> {
    let (mut files, mut refused, mut lines, mut time) = (0, 0, 0, Duration::ZERO);
    for path in std::io::stdin().lines() {
        let path = path?;
        let source = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
        let start = Instant::now();
        let errors = esql_grammar::parse_file(&source).err().unwrap_or_default();
        time += start.elapsed();
        files += 1;
        refused += usize::from(!errors.is_empty());
        lines += source.lines().count();
        for error in errors {
            println!("{path}:{}: {error}", source[..error.span.start as usize].matches('\n').count() + 1);
        }
    }
    println!("{files} files, {refused} refused, {lines} lines in {time:.2?}");
    Ok(())
}
