//! The JSON domain. The first byte chooses its settings.
#![no_main]

use esql_runtime::domain::{DomainId, JsonSettings, Options};
use esql_runtime::tree::Tree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, document)) = input.split_first() else { return };
    let [parses_floats, writes_exponents, preserves_slashes] = [1, 2, 4].map(|bit| choice & bit != 0);
    let tree = &mut Tree::default();
    tree.json = JsonSettings { parses_floats, writes_exponents, preserves_slashes };
    esql_fuzz::check_domain(tree, DomainId::JSON, &Options::default(), document);
});
