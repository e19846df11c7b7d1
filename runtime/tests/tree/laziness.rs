//! Laziness is invisible: random operations give the same results on a lazy tree as on a plain one.
//!
//! The plain tree is imported, so it has no bit stream. It is never collected, and is searched here child by child.
//! `ESQL_TREE_SEEDS=0..5000` runs other seeds.

use std::fmt::Write;

use esql_runtime::domain::DomainId;
use esql_runtime::names::Name;
use esql_runtime::tree::{Filter, NodeId, Position, Reference, Tree};
use esql_runtime::{Decimal, Value, field_type};
use fastrand::Rng;

use crate::documents::{NAMES, NAMESPACE, document};
use crate::support::{build_all, parse, write};

const STEPS: usize = 120;
const MOST_HELD: usize = 8;
/// Copies stop here, as each may double the tree.
const MOST_FIELDS: usize = 12_000;
const POSITIONS: [Position; 4] =
    [Position::FirstChild, Position::LastChild, Position::PreviousSibling, Position::NextSibling];
const KINDS: [u32; 5] = [
    field_type::NAME,
    field_type::NAME_VALUE,
    field_type::JSON_ARRAY,
    field_type::xmlnsc::ATTRIBUTE,
    field_type::VALUE,
];

#[test]
fn json() {
    run_seeds(DomainId::JSON);
}

#[test]
fn xmlnsc() {
    run_seeds(DomainId::XMLNSC);
}

#[test]
fn xmlns() {
    run_seeds(DomainId::XMLNS);
}

#[test]
fn a_folded_list_keeps_its_bodies_as_they_arrived() {
    let mut tree = Tree::default();
    let list = tree.new_root(DomainId::NONE);
    for _ in 0..100 {
        let body = parse(&mut tree, DomainId::JSON, "[ 1 ]");
        tree.insert(body, list, Position::LastChild).unwrap();
    }
    tree.collect([tree.reference(list)].into_iter());
    let body = tree.first_child(list).unwrap().unwrap();
    assert!(tree.unchanged_bit_stream(body).is_some());
}

#[test]
fn a_declaration_known_by_its_name_is_not_folded() {
    let mut tree = Tree::default();
    let body = parse(&mut tree, DomainId::XMLNSC, format!(r#"<a xmlns:n="u">{}</a>"#, "<n:b>1</n:b>".repeat(600)));
    let [saved, restored] = [DomainId::NONE, DomainId::XMLNSC].map(|domain| tree.new_root(domain));
    tree.copy(saved, body).unwrap();
    tree.copy(restored, saved).unwrap();
    tree.collect([tree.reference(restored)].into_iter());
    assert!(write(&mut tree, restored).unwrap().starts_with(r#"<a xmlns:n="u"><n:b>"#));
}

#[test]
fn a_shared_tree_forgets_only_the_names_of_deleted_fields() {
    let mut tree = Tree::shared();
    let cache = tree.new_root(DomainId::NONE);
    for key in 0..20_000 {
        tree.append_value(cache, &format!("key{key}"), key);
        if let Some(old) = tree.child_named(cache, &format!("key{}", key - 50)).unwrap() {
            assert_eq!(tree.value(old).unwrap(), Value::Integer(key - 50));
            tree.remove(old);
        }
        tree.forget_unused_names();
    }
    assert_eq!(tree.count_children(cache, &Filter::ANY).unwrap(), 50);
    assert_eq!(tree.names.find(b"key0"), None);
}

fn run_seeds(domain: DomainId) {
    let seeds = std::env::var("ESQL_TREE_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").expect("a range");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut trial = Trial::new(domain, seed);
        (0..STEPS).for_each(|_| trial.step());
        let held = (0..trial.held.len()).filter_map(|place| trial.resolve(place));
        let top = |field: Pair| [0, 1].map(|side| trial.trees[side].ancestors(field[side]).last().unwrap());
        let mut tops: Vec<_> = held.map(top).collect();
        while let Some(top) = tops.pop() {
            tops.retain(|&other| other != top);
            trial.compare_trees(top);
        }
    }
}

/// One field in the lazy tree and in the plain one.
type Pair<T = NodeId> = [T; 2];

struct Trial {
    trees: Pair<Tree>,
    random: Rng,
    /// The first few are the tops of the trees, and stay.
    held: Vec<Pair<Reference>>,
    tops: usize,
    /// The field that the last step worked on, which the next is likely to as well.
    focus: usize,
    /// A watched field of the lazy tree, its stamp and its content.
    watched: Option<(Reference, u64, String)>,
    log: String,
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log);
        }
    }
}

impl Trial {
    fn new(domain: DomainId, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let text = document(domain, &mut random);
        let [mut lazy, mut plain, mut whole] = [(); 3].map(|()| Tree::default());
        lazy.set_budget(random.usize(1..200));
        let parsed = parse(&mut whole, domain, &text);
        build_all(&mut whole, parsed).unwrap();
        let body = [parse(&mut lazy, domain, &text), plain.import(&mut whole, parsed).unwrap()];
        let log = format!("seed {seed}:");
        let mut trial = Self { trees: [lazy, plain], random, held: vec![], tops: 3, focus: 0, watched: None, log };
        trial.hold(body);
        for domain in [domain, DomainId::NONE] {
            let root = trial.trees.each_mut().map(|tree| tree.new_root(domain));
            trial.hold(root);
        }
        trial.focus = 0;
        trial.hold_widest_list();
        trial
    }

    /// Goes down to the widest list by the shortest way, which leaves that list unread.
    fn hold_widest_list(&mut self) {
        let Some([mut lazy, top]) = self.resolve(0) else { return };
        let plain = &self.trees[1];
        let mut fields = vec![top];
        for place in 0.. {
            let Some(&field) = fields.get(place) else { break };
            fields.extend(plain.resident_children(field));
        }
        let widest = fields.into_iter().max_by_key(|&field| plain.resident_children(field).count()).unwrap();
        let place = |field| neighbours(plain, field, Position::PreviousSibling).len() as u64 + 1;
        let path: Vec<_> = plain.ancestors(widest).take_while(|&field| field != top).map(place).collect();
        for &n in path.iter().rev() {
            lazy = self.trees[0].nth_child(lazy, &Filter::ANY, n).unwrap().unwrap();
        }
        self.hold([lazy, widest]);
    }

    fn step(&mut self) {
        if self.random.usize(..5) == 0 {
            self.focus = self.random.usize(..self.held.len());
        }
        let other = self.random.usize(..self.held.len());
        let (Some(field), Some(other)) = (self.resolve(self.focus), self.resolve(other)) else { return };
        write!(self.log, " {:?}", field[0]).unwrap();
        match self.random.usize(..20) {
            0..10 => self.search(field),
            10..15 => self.edit(field, other),
            15 | 16 if self.trees[1].live_fields() < MOST_FIELDS => self.copy(field, other),
            17 if self.random.usize(..3) == 0 => self.inspect(field),
            _ => {
                self.log.push_str(" collect");
                self.trees[0].collect(self.held.iter().map(|pair| pair[0]));
            }
        }
    }

    fn resolve(&self, place: usize) -> Option<Pair> {
        let [lazy, plain] = [0, 1].map(|side| self.trees[side].resolve(self.held[place][side]));
        assert_eq!(lazy.is_some(), plain.is_some(), "one field was deleted, and the other not");
        Some([lazy?, plain?])
    }

    fn hold(&mut self, field: Pair) {
        let pair = [0, 1].map(|side| self.trees[side].reference(field[side]));
        for held in &self.held {
            assert_eq!(held[0] == pair[0], held[1] == pair[1], "the fields are at different places");
        }
        let place = if self.held.len() < MOST_HELD {
            self.held.push(pair);
            self.held.len() - 1
        } else {
            self.random.usize(self.tops..MOST_HELD)
        };
        self.held[place] = pair;
        // Wide lists are where the gaps are, so the work is drawn to them.
        let width = self.trees[1].resident_children(field[1]).count();
        if width > 32 || (width > 0 && self.focus < self.tops) {
            self.focus = place;
        }
    }

    /// Does the same to both trees, with the same random choices.
    fn both<T>(
        &mut self,
        what: &str,
        field: Pair,
        other: Pair,
        act: impl Fn(&mut Tree, NodeId, NodeId, &mut Rng) -> T,
    ) -> Pair<T> {
        write!(self.log, " {what}({:?})", other[0]).unwrap();
        let random = self.random.fork();
        [0, 1].map(|side| act(&mut self.trees[side], field[side], other[side], &mut random.clone()))
    }

    /// Asks one question of a list a few times over, as a loop does, and may delete or add where it lands.
    fn search(&mut self, field: Pair) {
        let filters = self.both("search", field, field, |tree, _, _, random| filter(tree, random));
        let (how, stride) = (self.random.usize(..6), self.random.i64(-2..3));
        let position = POSITIONS[self.random.usize(..4)];
        // Many jumps make an index build its table.
        let jumps = self.random.usize(..6) == 0;
        let (mut n, mut matches, mut is_stale) = (None, Vec::new(), true);
        for _ in 0..if jumps { 80 } else { self.random.usize(1..4) } {
            let [lazy, plain] = &mut self.trees;
            let accepts = |&child: &NodeId| filters[1].accepts(plain.name(child), plain.kind(child));
            if std::mem::take(&mut is_stale) {
                matches = plain.resident_children(field[1]).filter(accepts).collect();
            }
            let most = if self.random.usize(..4) > 0 { matches.len() as u64 + 1 } else { 3 };
            let nth = n.map_or(self.random.u64(1..=most), |n: u64| n.saturating_add_signed(stride).max(1));
            n = (!jumps).then_some(nth);
            let (found, expected) = match how {
                0 => (lazy.child(field[0], &filters[0]), matches.first().copied()),
                1 | 2 => (lazy.nth_child(field[0], &filters[0], nth), matches.get(nth as usize - 1).copied()),
                3 => {
                    let expected = matches.iter().rev().nth(nth as usize - 1).copied();
                    (lazy.nth_last_child(field[0], &filters[0], nth), expected)
                }
                4 => return assert_eq!(lazy.count_children(field[0], &filters[0]).unwrap(), matches.len() as u64),
                _ => {
                    let expected = neighbours(plain, field[1], position).into_iter().find(accepts);
                    (lazy.neighbour(field[0], position, &filters[0]), expected)
                }
            };
            let found = found.unwrap();
            assert_eq!(found.map(|found| describe(lazy, found)), expected.map(|found| describe(plain, found)));
            let Some(found) = found.zip(expected).map(Pair::from) else { return };
            assert_eq!(lazy.value(found[0]).unwrap(), plain.value(found[1]).unwrap());
            if !jumps {
                self.hold(found);
            }
            if self.random.usize(..if jumps { 40 } else { 4 }) == 0 {
                self.edit(found, found);
                is_stale = true;
            }
        }
    }

    fn edit(&mut self, field: Pair, other: Pair) {
        let is_top = (0..self.tops).any(|top| self.resolve(top) == Some(field));
        // Losing the whole document early would leave the other steps little to test.
        let may_go = !is_top && (self.trees[1].ancestors(field[1]).count() > 2 || self.random.usize(..8) == 0);
        let position = POSITIONS[self.random.usize(..4)];
        match self.random.usize(..14) {
            0 | 1 => _ = self.both("append", field, field, |tree, field, _, random| append(tree, field, random)),
            2..5 => {
                let added = self.both("insert", field, field, |tree, field, _, random| {
                    let (name, domain) = (name(tree, random), tree.domain(field));
                    let added = tree.new_loose(name, field_type::NAME, domain);
                    tree.assign(added, value(random));
                    assert_eq!(tree.insert(added, field, position).is_ok(), tree.parent_at(field, position).is_ok());
                    added
                });
                self.hold(added);
            }
            5 if may_go => {
                let [lazy, plain] =
                    self.both("attach", field, other, |tree, field, other, _| tree.attach(field, other, position));
                assert_eq!(lazy.is_ok(), plain.is_ok());
            }
            6 if may_go => _ = self.both("detach", field, field, |tree, field, _, _| tree.detach(field)),
            7 | 8 if may_go => _ = self.both("delete", field, field, |tree, field, _, _| tree.delete(field)),
            9 if may_go => {
                _ = self.both("remove", field, field, |tree, field, _, random| match random.bool() {
                    true => tree.remove(field),
                    false => tree.delete_children(field),
                })
            }
            10 => {
                _ = self.both("rename", field, field, |tree, field, _, random| {
                    let name = name(tree, random);
                    tree.set_name(field, name);
                })
            }
            11 => {
                _ = self.both("retype", field, field, |tree, field, _, random| {
                    tree.set_kind(field, KINDS[random.usize(..KINDS.len())]);
                })
            }
            _ if may_go => {
                let [lazy, plain] = self.both("assign", field, field, |tree, field, _, random| {
                    let old = random.bool().then(|| tree.take_value(field).unwrap());
                    tree.assign(field, value(random));
                    old
                });
                assert_eq!(lazy, plain);
            }
            _ => {}
        }
    }

    fn copy(&mut self, source: Pair, target: Pair) {
        let how = self.random.usize(..8);
        let copy = self.both(&format!("copy{how}"), source, target, |tree, source, mut target, random| {
            if random.usize(..4) > 0 {
                let name = name(tree, random);
                target = tree.append(target, name, field_type::NAME);
            }
            match how {
                0 => tree.append_copies_of_children(target, source).unwrap(),
                1 | 2 => {
                    let holder = tree.holder_like(target);
                    tree.copy(holder, source).unwrap();
                    let filter = filter(tree, random);
                    if how == 1 { tree.adopt(target, holder) } else { tree.splice(target, &filter, holder).unwrap() }
                }
                3 => {
                    let mut shared = Tree::shared();
                    let imported = shared.import(tree, source).unwrap();
                    target = tree.import(&mut shared, imported).unwrap();
                }
                4 if target != source => {
                    tree.take_identity(target, source, random.bool());
                    tree.copy(target, source).unwrap();
                }
                _ => tree.copy(target, source).unwrap(),
            }
            target
        });
        // A long copy between parsers is packed as it goes.
        build_all(&mut self.trees[1], copy[1]).unwrap();
        self.hold(copy);
    }

    fn inspect(&mut self, field: Pair) {
        self.log.push_str(" inspect");
        self.compare_trees(field);
        let lazy = &mut self.trees[0];
        lazy.check_unread(field[0]).unwrap();
        if let Some((watched, stamp, content)) = self.watched.take()
            && let Some(watched) = lazy.resolve(watched).filter(|&watched| lazy.stamp(watched) == Some(stamp))
        {
            assert!(dump(lazy, watched) == content, "a change was not noticed");
        }
        let stamp = lazy.watch(field[0]);
        self.watched = Some((lazy.reference(field[0]), stamp, dump(lazy, field[0])));
        assert_eq!(lazy.stamp(field[0]), Some(stamp), "reading counted as a change");
    }

    fn compare_trees(&mut self, field: Pair) {
        let before = self.trees[0].live_fields();
        let [lazy, plain] = self.both("compare", field, field, |tree, field, _, _| dump(tree, field));
        assert_eq!(lazy.lines().zip(plain.lines()).enumerate().find(|(_, (lazy, plain))| lazy != plain), None);
        assert_eq!(lazy.len(), plain.len());
        assert_eq!(self.trees[0].live_fields(), before, "a walk left fields behind");
        let [lazy, plain] =
            self.both("write", field, field, |tree, field, _, _| write(tree, field).map_err(|error| error.number));
        assert!(lazy == plain, "written as\n{lazy:?}\nand not as\n{plain:?}");
    }
}

/// The fields in a direction from `field`, nearest first.
fn neighbours(tree: &Tree, field: NodeId, position: Position) -> Vec<NodeId> {
    let Ok(parent) = tree.parent_at(field, position) else { return Vec::new() };
    let mut list: Vec<_> = tree.resident_children(parent).collect();
    if matches!(position, Position::LastChild | Position::PreviousSibling) {
        list.reverse();
    }
    list.split_off(list.iter().position(|&sibling| sibling == field).map_or(0, |place| place + 1))
}

fn append(tree: &mut Tree, parent: NodeId, random: &mut Rng) {
    let name = name(tree, random);
    for _ in 0..[1, 1, 20, 120][random.usize(..4)] {
        let record = tree.append(parent, name, field_type::NAME);
        match random.bool() {
            true => tree.assign(record, value(random)),
            false => _ = tree.append_value(record, "a", value(random)),
        }
    }
}

fn name(tree: &mut Tree, random: &mut Rng) -> Name {
    let namespace = tree.names.intern(if random.usize(..8) == 0 { NAMESPACE } else { "" });
    Name { namespace, local: tree.names.intern(NAMES[random.usize(..2 * NAMES.len()).saturating_sub(NAMES.len())]) }
}

fn filter(tree: &mut Tree, random: &mut Rng) -> Filter {
    let name = name(tree, random);
    let filter = match random.usize(..8) {
        0..3 => Filter::ANY,
        3 => Filter::new(None, Some(name.local)),
        4 => Filter::new(Some(name.namespace), None),
        _ => Filter::named(name),
    };
    KINDS.get(random.usize(..5 * KINDS.len())).map_or(filter, |&kind| filter.of_kind(kind))
}

fn value(random: &mut Rng) -> Value {
    let number = random.i64(..);
    let moment = chrono::DateTime::from_timestamp_micros(number >> 14).unwrap().naive_utc();
    match random.usize(..40) {
        0 => Value::Null,
        1 => Value::Float(number as f64 / 7.0),
        2 => Decimal::from_parts(i128::from(number) << random.u8(..20), 2).into(),
        3 => number.to_le_bytes().to_vec().into(),
        4 => moment.date().into(),
        5 => Value::Timestamp(moment),
        6 => Value::GmtTime(moment.time()),
        7 => number.to_string().repeat(300).into(),
        8..20 => number.into(),
        _ => number.to_string().into(),
    }
}

fn describe(tree: &Tree, field: NodeId) -> String {
    let (namespace, name, kind) = (tree.namespace(field), tree.local_name(field), tree.kind(field));
    let (domain, value, is_empty) = (tree.domain(field).name(), tree.own_value(field), tree.parsed_empty(field));
    format!("{domain} {kind:x} {namespace}:{name} {} {is_empty}", value.literal())
}

/// Everything under `field`, found by a walk, which opens no gap.
fn dump(tree: &mut Tree, field: NodeId) -> String {
    let mut text = describe(tree, field) + "(\n";
    let mut walk = tree.walk(field);
    while let Some(child) = walk.next(tree).unwrap() {
        text += &dump(tree, child);
    }
    text + ")\n"
}
