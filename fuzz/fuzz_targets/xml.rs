//! The XML domains, and BLOB. The first byte chooses the domain and its options.
#![no_main]

use esql_runtime::domain::{DomainId, Options};
use esql_runtime::options::{COMMENTS_RETAIN_ALL, MIXED_CONTENT_RETAIN_ALL, PROCESSING_INSTRUCTIONS_RETAIN_ALL};
use esql_runtime::tree::Tree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, document)) = input.split_first() else { return };
    let domain = [DomainId::XMLNSC, DomainId::XMLNSC, DomainId::XMLNS, DomainId::XML][usize::from(choice & 3)];
    let retained = [(4, MIXED_CONTENT_RETAIN_ALL), (8, COMMENTS_RETAIN_ALL), (16, PROCESSING_INSTRUCTIONS_RETAIN_ALL)];
    let options = Options {
        bits: retained.iter().filter(|(bit, _)| choice & bit != 0).map(|(_, option)| option).sum(),
        opaque_elements: (choice & 32 != 0).then(|| "//b".to_owned()).into_iter().collect(),
        ..Options::default()
    };
    let is_blob = choice == b'B' && str::from_utf8(document).is_ok();
    esql_fuzz::check_domain(&mut Tree::default(), if is_blob { DomainId::BLOB } else { domain }, &options, document);
});
