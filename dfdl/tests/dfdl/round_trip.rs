//! Any tree that a schema allows is written as bytes that parse to the same tree, however they are read.

use chrono::NaiveDate;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::tree::{Filter, NodeId, Tree};
use esql_runtime::{CodePage, Decimal, Value, field_type};
use fastrand::Rng;

use crate::support::{FORMATS, described, parse, tree_with, write};

fn text(random: &mut Rng) -> String {
    let characters: Vec<_> = "ab,\"\r\n;|/+é E".chars().collect();
    (0..random.usize(..10)).filter_map(|_| random.choice(&characters)).collect()
}

fn amount(random: &mut Rng) -> Decimal {
    Decimal::new(random.i64(-9_999_999..=9_999_999), 2)
}

fn generate(tree: &mut Tree, message: &str, count: usize, random: &mut Rng) -> NodeId {
    let body = tree.new_loose(DomainId::DFDL.field_name(), field_type::NAME, DomainId::DFDL);
    let root = tree.append_folder(body, message);
    let add = |tree: &mut Tree, parent, name: &str, value: Value| _ = tree.append_value(parent, name, value);
    match message {
        "Table" => {
            add(tree, root, "title", text(random).into());
            let rows = tree.append_folder(root, "rows");
            for _ in 0..count {
                let row = tree.append_folder(rows, "row");
                add(tree, row, "id", random.i64(..).into());
                add(tree, row, "note", text(random).into());
                add(tree, row, "price", random.bool().then(|| amount(random)).into());
                if random.bool() {
                    add(tree, row, "day", NaiveDate::from_yo_opt(random.i32(1..9999), random.u32(1..366)).into());
                }
                if random.bool() {
                    add(tree, row, "paid", random.bool().into());
                }
            }
            add(tree, root, "end", (count as i64).into());
        }
        "Ledger" => {
            add(tree, root, "count", (count as i64).into());
            for _ in 0..count {
                let entry = tree.append_folder(root, "entry");
                add(tree, entry, "name", text(random).trim_end_matches(' ').into());
                add(tree, entry, "zoned", amount(random).into());
                add(tree, entry, "packed", amount(random).into());
                add(tree, entry, "binary", i64::from(random.i32(..)).into());
            }
        }
        "Tagged" => {
            add(tree, root, "mark", if random.bool() { ";" } else { "|" }.into());
            for _ in 0..count {
                let part = tree.append_folder(root, "part");
                match random.u8(..3) {
                    0 => add(tree, part, "escaped", text(random).into()),
                    1 => add(tree, part, "sized", text(random).into()),
                    _ => add(tree, part, "digits", random.i64(..).into()),
                }
            }
        }
        _ => {
            for _ in 0..count {
                let sample = tree.append_folder(root, "sample");
                add(tree, sample, "flag", random.i64(0..2).into());
                add(tree, sample, "level", random.i64(-1024..1024).into());
            }
        }
    }
    body
}

#[test]
fn what_is_written_parses_to_the_same_tree() {
    let tree = &mut tree_with(FORMATS);
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let message = ["Table", "Ledger", "Tagged", "Bits"][seed as usize % 4];
        let page = CodePage::new(random.choice([1208, 819, 500, 1201]).unwrap(), 0).unwrap();
        // The larger ones are read a part at a time.
        let count = if seed < 4 { 6000 } else { random.usize(..8) };
        let original = generate(tree, message, count, random);
        let (expected, bytes) = (described(tree, original).unwrap(), write(tree, original, page).unwrap());
        let [built, walked, skipped] = [(); 3].map(|()| parse(tree, message, &bytes, page).unwrap());
        assert!(described(tree, built).unwrap() == expected, "seed {seed}: {:.300}", expected);
        assert!(write(tree, walked, page).unwrap() == bytes, "seed {seed}");
        tree.check_unread(skipped).unwrap();
        tree.reset();
    }
}

fn child(tree: &mut Tree, parent: NodeId, name: &str) -> NodeId {
    let filter = Filter::named(tree.plain_name(name));
    tree.child(parent, &filter).unwrap().unwrap()
}

/// Larger than what is held in memory, so records straddle windows.
fn large_table() -> String {
    let rows: String = (1..=40_000).map(|id| format!("+{id},\"a,\"\"b\"\" and some more\",1.50\r\n")).collect();
    format!("title\n{rows}END7")
}

#[test]
fn a_trailer_is_reached_without_building_the_records_before_it() {
    let tree = &mut tree_with(FORMATS);
    let body = parse(tree, "Table", large_table().as_bytes(), CodePage::UTF8).unwrap();
    let root = child(tree, body, "Table");
    let end = child(tree, root, "end");
    assert_eq!(tree.own_value(end), &Value::Integer(7));
    assert!(tree.stats().peak_fields < 100, "{:?}", tree.stats());
}

#[test]
fn a_loop_over_the_records_parses_each_once_and_leaves_few_pages() {
    let (tree, text) = (&mut tree_with(FORMATS), large_table());
    let body = parse(tree, "Table", text.as_bytes(), CodePage::UTF8).unwrap();
    let mut next = Some(["Table", "rows", "row"].iter().fold(body, |parent, name| child(tree, parent, name)));
    let mut most_lately = 0;
    while let Some(row) = next {
        if tree.wants_collection() {
            most_lately = tree.live_fields();
            tree.collect([tree.reference(row)].into_iter());
        }
        next = tree.next_sibling(row).unwrap();
    }
    let parsed = tree.stats().bytes_parsed as usize;
    assert!(
        (text.len()..text.len() + (16 << 10)).contains(&parsed) && (1..5000).contains(&most_lately),
        "{parsed} {most_lately}"
    );
    let rows = ["Table", "rows"].iter().fold(body, |parent, name| child(tree, parent, name));
    tree.collect([tree.reference(rows)].into_iter());
    assert!(tree.live_fields() < 40, "{}", tree.live_fields());
    let row = tree.nth_child(rows, &Filter::ANY, 23_456).unwrap().unwrap();
    assert!(described(tree, row).unwrap().starts_with("id=23456 "));
}

#[test]
fn a_fault_is_met_only_where_it_lies_and_names_its_record() {
    let (tree, text) = (&mut tree_with(FORMATS), large_table().replace("+39000,", "+39OOO,"));
    let body = parse(tree, "Table", text.as_bytes(), CodePage::UTF8).unwrap();
    let first = ["Table", "rows", "row"].iter().fold(body, |parent, name| child(tree, parent, name));
    assert_eq!(described(tree, first).unwrap(), "id=1 note='a,\"b\" and some more' price=1.50");
    let (fault, offset) = (tree.check_unread(body).unwrap_err(), text.find("39OOO").unwrap());
    let expected =
        format!("Table/rows/row[39000]/id (record 39000) at byte offset {offset}: \"39OOO\" is not a number");
    assert!(fault.text.contains(&expected) && fault.text.contains("X'33394F4F4F2C"), "{fault}");
    assert_eq!(fault.input.unwrap().line, 39_001);
}

#[test]
fn parsed_records_end_where_their_root_does() {
    let models = Some(tree_with(FORMATS).models);
    let options = Options { message_type: "Ledger".into(), models, ..Options::default() };
    let mut splitter = DomainId::DFDL.parser().unwrap().splitter(CodePage::UTF8, &options).unwrap();
    let record = [&[0, 1][..], &[0x40; 12], &[0xF0; 7], &[0, 0, 0, 0x0C], &[0; 4]].concat();
    assert!(splitter.cut(&record[..20], false).unwrap().is_none());
    assert_eq!(splitter.cut(&record.repeat(2), false).unwrap().unwrap().len, record.len());
    let fault = splitter.cut(&record[..20], true).err().unwrap();
    assert!(fault.text.contains("record 2, which starts at byte offset 29"), "{fault}");
}
