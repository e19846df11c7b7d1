//! Parsing and compiling ESQL. Every diagnostic must point into its file.
#![no_main]

use esql_interp::{CompileOptions, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::parse("fuzz.esql", text);
    let program = esql_interp::compile([&source], CompileOptions::default());
    for diagnostic in program.diagnostics() {
        assert!(diagnostic.file.text.get(diagnostic.span.range()).is_some(), "{}", diagnostic.message);
    }
});
