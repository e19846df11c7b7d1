//! The DFDL domain, with the schema of its tests. The first byte chooses the message and the code page.
#![no_main]

#[path = "../../dfdl/tests/dfdl/support.rs"]
mod support;

use std::cell::RefCell;

use esql_runtime::CodePage;
use esql_runtime::tree::Tree;
use support::{FORMATS, check_shortcuts, described, parse, tree_with, write};

thread_local!(static TREE: RefCell<Tree> = RefCell::new(tree_with(FORMATS)));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let message = ["Table", "Ledger", "Tagged", "Bits"][usize::from(choice % 4)];
    let page = CodePage::new([1208, 500, 1201, 943][usize::from(choice / 4 % 4)], 0).unwrap();
    TREE.with_borrow_mut(|tree| {
        tree.reset();
        check_shortcuts(tree, message, bytes, page);
        let [built, skipped] = [(); 2].map(|()| parse(tree, message, bytes, page).expect("opening reads nothing"));
        let (fields, verdict) = (described(tree, built), tree.check_unread(skipped));
        assert_eq!(fields.is_ok(), verdict.is_ok(), "built: {fields:?}, skipped: {verdict:?}");
        // The first writing may round a number, or find that a value no longer fits.
        let Ok(written) = fields.and_then(|_| write(tree, built, page)) else { return };
        let again = parse(tree, message, &written, page).unwrap();
        assert_eq!(write(tree, again, page).expect("what was written can be parsed"), written);
    });
});
