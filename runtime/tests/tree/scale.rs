//! The loops that programs write over long lists parse each byte a few times at most, and keep few fields.
//!
//! `ESQL_TREE_RECORDS=1000000` runs them at another size, to be timed from outside.

use std::io::{BufWriter, Write};

use esql_runtime::domain::{BitStream, DomainId, Options, Output};
use esql_runtime::names::{Atom, Name};
use esql_runtime::source::{Source, Spool};
use esql_runtime::tree::{Filter, NodeId, Position, Tree};
use esql_runtime::{CodePage, Value, field_type};

use crate::support::find;

/// The collector's budget and the pages that are open. Each list has several times as many.
const FEW_FIELDS: usize = 30_000;

/// A program's view of `{"first":[...],"second":[...],"trailer":0}`, or of the same in XML. Record `i` has the `id` `i`.
struct Run {
    tree: Tree,
    body: NodeId,
    records: u64,
    bytes: u64,
    item: Filter,
}

impl Run {
    fn new(domain: DomainId) -> Self {
        let records = std::env::var("ESQL_TREE_RECORDS").map_or(20_000, |records| records.parse().unwrap());
        let source = document(domain, records).unwrap();
        let (mut tree, bytes) = (Tree::default(), source.len());
        let body = tree.parse(domain, BitStream { source, code_page: None }, &Options::default()).unwrap();
        tree.pin(body);
        Self { tree, body, records, bytes, item: Filter::named(Name::plain(Atom::ITEM)) }
    }

    /// As a path is followed anew by each statement.
    fn list(&mut self, name: &str) -> NodeId {
        let data = find(&mut self.tree, self.body, "Data");
        find(&mut self.tree, data, name)
    }

    fn new_list(&mut self) -> NodeId {
        let list = self.tree.new_loose(Name::plain(Atom::DATA), field_type::JSON_ARRAY, DomainId::JSON);
        self.tree.pin(list);
        list
    }

    fn check_record(&mut self, record: NodeId, id: u64) {
        let field = find(&mut self.tree, record, "id");
        assert_eq!(self.tree.value(field).unwrap(), id.to_string().into());
    }

    fn check_nth(&mut self, list: &str, n: u64) {
        let list = self.list(list);
        let record = self.tree.nth_child(list, &self.item, n).unwrap().unwrap();
        self.check_record(record, n);
        self.end_statement(None);
    }

    /// Follows a reference along the first list.
    fn for_each(&mut self, mut body: impl FnMut(&mut Self, NodeId, u64)) {
        let list = self.list("first");
        let (mut next, mut id) = (self.tree.child(list, &self.item).unwrap(), 0);
        while let Some(record) = next {
            id += 1;
            self.check_record(record, id);
            next = self.tree.neighbour(record, Position::NextSibling, &self.item).unwrap();
            body(self, record, id);
            self.end_statement(next);
        }
        assert_eq!(id, self.records);
    }

    fn end_statement(&mut self, held: Option<NodeId>) {
        if self.tree.wants_collection() {
            let held = held.map(|field| self.tree.reference(field));
            self.tree.collect(held.into_iter());
        }
    }

    fn assert_passes(&self, most: f64) {
        let passes = self.tree.stats().bytes_parsed as f64 / self.bytes as f64;
        println!("{passes:.2} passes, {} fields", self.tree.stats().peak_fields);
        assert!(passes <= most, "{passes} passes");
    }

    fn assert_streamed(&self, passes: f64) {
        self.assert_passes(passes);
        // There is also a page for every few hundred records.
        let most = FEW_FIELDS + self.records as usize / 100;
        assert!(self.tree.stats().peak_fields <= most, "{} fields", self.tree.stats().peak_fields);
    }
}

fn document(domain: DomainId, records: u64) -> std::io::Result<Source> {
    let mut text = BufWriter::new(Spool::default());
    let is_json = domain == DomainId::JSON;
    write!(text, "{}", if is_json { "{" } else { "<Data>" })?;
    for list in ["first", "second"] {
        if is_json { write!(text, r#""{list}":["#) } else { write!(text, "<{list}>") }?;
        for id in 1..=records {
            let end = if id < records { "," } else { "]," };
            match is_json {
                true => write!(text, r#"{{"id":"{id}","name":"Packing tape, clear","at":{{"bay":4}}}}{end}"#),
                false => write!(text, "<Item><id>{id}</id><name>Packing tape</name><at><bay>4</bay></at></Item>"),
            }?;
        }
        if !is_json {
            write!(text, "</{list}>")?;
        }
    }
    write!(text, "{}", if is_json { r#""trailer":0}"# } else { "<trailer>0</trailer></Data>" })?;
    text.into_inner()?.finish()
}

macro_rules! in_each_domain {
    ($(fn $name:ident($run:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($run: &mut Run) $body

            #[test]
            fn json() {
                check(&mut Run::new(DomainId::JSON));
            }

            #[test]
            fn xmlnsc() {
                check(&mut Run::new(DomainId::XMLNSC));
            }
        }
    )*};
}

in_each_domain! {
    fn reference_forwards(run) {
        run.for_each(|_, _, _| {});
        run.assert_streamed(0.6);
    }

    fn subscript_forwards(run) {
        (1..=run.records).for_each(|n| run.check_nth("first", n));
        run.assert_streamed(0.6);
    }

    fn subscript_backwards(run) {
        (1..=run.records).rev().for_each(|n| run.check_nth("first", n));
        run.assert_streamed(1.4);
    }

    fn two_lists_in_step(run) {
        for n in 1..=run.records {
            run.check_nth("first", n);
            run.check_nth("second", n);
        }
        run.assert_streamed(1.8);
    }

    fn one_list_from_both_ends(run) {
        for n in 1..=run.records {
            run.check_nth("first", n);
            run.check_nth("first", run.records + 1 - n);
        }
        run.assert_passes(4.0);
    }

    fn subscript_at_random(run) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..run.records {
            run.check_nth("first", random.u64(1..=run.records));
        }
        run.assert_passes(5.0);
    }

    fn count_in_the_condition(run) {
        for n in 1..=run.records {
            let list = run.list("first");
            assert_eq!(run.tree.count_children(list, &run.item).unwrap(), run.records);
            run.check_nth("first", n);
        }
        run.assert_streamed(1.4);
    }

    fn trailer_from_inside_the_loop(run) {
        run.for_each(|run, _, _| _ = run.list("trailer"));
        run.assert_streamed(1.8);
    }

    fn delete_the_first(run) {
        for id in 1..=run.records {
            let list = run.list("first");
            assert_eq!(run.tree.count_children(list, &run.item).unwrap(), run.records + 1 - id);
            let record = run.tree.child(list, &run.item).unwrap().unwrap();
            run.check_record(record, id);
            run.tree.delete(record);
            run.end_statement(None);
        }
        run.assert_streamed(1.4);
    }

    fn delete_the_last(run) {
        for id in (1..=run.records).rev() {
            let list = run.list("first");
            let record = run.tree.nth_last_child(list, &run.item, 1).unwrap().unwrap();
            run.check_record(record, id);
            run.tree.delete(record);
            run.end_statement(None);
        }
        run.assert_streamed(1.4);
    }

    fn delete_the_current(run) {
        run.for_each(|run, record, _| run.tree.delete(record));
        run.assert_streamed(0.6);
    }

    fn delete_every_other_by_subscript(run) {
        for kept in 0..run.records / 2 {
            let list = run.list("first");
            let record = run.tree.nth_child(list, &run.item, kept + 2).unwrap().unwrap();
            run.check_record(record, 2 * kept + 2);
            run.tree.delete(record);
            run.end_statement(None);
        }
        run.assert_streamed(0.6);
    }

    fn change_every_record(run) {
        run.for_each(|run, record, _| _ = run.tree.append_value(record, "seen", true));
        run.assert_streamed(0.6);
    }

    fn copy_each_record_to_the_output(run) {
        let (output, domain) = (run.new_list(), run.tree.domain(run.body));
        run.tree.set_domain(output, domain);
        run.for_each(|run, record, _| {
            let copy = run.tree.append_folder(output, "Item");
            run.tree.copy(copy, record).unwrap();
        });
        run.assert_streamed(1.4);
    }

    fn append_by_subscript(run) {
        let output = run.new_list();
        run.for_each(|run, _, id| {
            assert_eq!(run.tree.nth_child(output, &run.item, id).unwrap(), None);
            assert_eq!(run.tree.count_children(output, &run.item).unwrap(), id - 1);
            run.tree.append_folder(output, "Item");
            for name in ["id", "quantity", "weight"] {
                let record = run.tree.nth_child(output, &run.item, id).unwrap().unwrap();
                run.tree.append_value(record, name, Value::Integer(id as i64));
            }
        });
        let (mut buffer, mut spool) = (Vec::new(), Spool::default());
        let mut out = Output::new(&mut buffer, Some(&mut spool), CodePage::UTF8);
        let outcome = run.tree.write(output, &Options::default(), &mut out);
        out.finish(outcome).unwrap();
        let last = format!(r#""weight":{}}}]"#, run.records);
        assert!(buffer.ends_with(last.as_bytes()));
        println!("{} bytes written", spool.finish().unwrap().len());
        run.assert_streamed(0.6);
    }

    fn distinct_keys_with_deletes(run) {
        let cache = run.new_list();
        let entry = |run: &mut Run, id: u64| run.tree.child_named(cache, &format!("key{id}")).unwrap();
        run.for_each(|run, _, id| {
            assert_eq!(entry(run, id), None);
            run.tree.append_value(cache, &format!("key{id}"), true);
            if id % 2 == 0 {
                let old = entry(run, id / 2).unwrap();
                run.tree.remove(old);
            }
        });
        assert_eq!(run.tree.count_children(cache, &Filter::ANY).unwrap(), run.records.div_ceil(2));
        run.assert_passes(0.6);
    }
}
