//! The hash indexes of joins, which `compile::join` plans.
//!
//! An index is built once the same list has been searched a few times, and is good while nothing under the list's
//! parent changes. One over a SHARED variable serves message after message.

use std::hash::BuildHasher;

use esql_runtime::tree::{Filter, Reference};
use esql_runtime::{Result, Type, Value};
use esql_stdlib::Context;
use foldhash::HashMap;

use super::Vm;
use super::paths::filter;
use super::registers::Registers;
use crate::bytecode::{FieldReg, JoinOp, JoinSite};

/// The searches of one list that are made row by row before its index is built.
const PATIENCE: u32 = 2;
const FEWEST_ROWS: u64 = 8;
/// While the tree is smaller than this, indexed rows stay in memory. Otherwise they are found again by their place.
pub(super) const SPARED_FIELDS: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Joins {
    /// A routine that calls itself has an index at each depth.
    indexes: HashMap<(JoinSite, usize), Index>,
    hasher: foldhash::fast::RandomState,
    message: u64,
}

#[derive(Default)]
struct Index {
    /// The parent of the rows, whether it is SHARED, and if not then the message that it is part of.
    list: (Reference, bool, u64),
    filter: Option<Filter>,
    searches: u32,
    /// Doubles whenever building was wasted, as on a list that its loop keeps changing.
    patience: u32,
    stamp: Option<u64>,
    is_sealed: bool,
    is_huge: bool,
    rows: Vec<Row>,
    /// The type in which keys were hashed, and the first row for each hash; none if some key has no such value.
    table: Option<(Type, Option<HashMap<u64, u32>>)>,
    /// The one type of the keys that are not NULL.
    key_type: Option<Type>,
    has_mixed_keys: bool,
}

struct Row {
    field: Reference,
    key: Value,
    /// The next row whose key has the same hash, counted from 1; 0 for none.
    next: u32,
}

pub(super) enum Plan {
    Scan,
    Build,
    /// The first candidate, counted from 1; 0 for none.
    Probe(u32),
}

impl Joins {
    pub fn end_message(&mut self) {
        self.message += 1;
        self.indexes
            .values_mut()
            .filter(|index| !index.list.1 && index.stamp.is_some())
            .for_each(|index| *index = Index::default());
    }

    /// The parents of the rows that are indexed, or being indexed, in this thread's tree.
    pub fn lists(&self) -> impl Iterator<Item = Reference> {
        self.indexes
            .values()
            .filter(|index| !index.list.1 && !index.rows.is_empty() && !index.is_huge)
            .map(|index| index.list.0)
    }
}

impl Vm {
    pub(super) fn start_join(&mut self, registers: &Registers, join: &JoinOp, depth: usize) -> Result<Plan> {
        let parent = self.cursor(join.state.plus(1));
        let seen =
            self.with_field(parent, |tree, node| Ok((filter(tree, registers, &join.step)?, tree.stamp(node))))?;
        let Some((filter, stamp)) = seen else { return Ok(Plan::Scan) };
        let list = (parent.field, parent.shared, if parent.shared { 0 } else { self.joins.message });
        let index = self.joins.indexes.entry((join.site, depth)).or_default();
        if (index.list, index.filter) != (list, Some(filter)) {
            *index = Index { list, filter: Some(filter), patience: PATIENCE, ..Index::default() };
        }
        index.searches = index.searches.saturating_add(1);
        if index.is_sealed && index.stamp == stamp {
            return Ok(index
                .first_candidate(&mut self.context, &self.joins.hasher, registers.get(join.probe))
                .map_or(Plan::Scan, Plan::Probe));
        }
        if index.stamp.is_some() {
            let was_worth_it = index.is_sealed && index.searches > index.patience.saturating_add(8);
            let patience = if was_worth_it { PATIENCE } else { index.patience.saturating_mul(2) };
            *index = Index { list, filter: Some(filter), patience, ..Index::default() };
        }
        if index.searches <= index.patience {
            return Ok(Plan::Scan);
        }
        // From here on the attempt counts as wasted, unless it is sealed.
        index.stamp = Some(0);
        let stamp = self.with_field(parent, |tree, node| {
            Ok(tree.nth_child(node, &filter, FEWEST_ROWS)?.map(|_| tree.watch(node)))
        })?;
        let Some(stamp) = stamp.flatten() else { return Ok(Plan::Scan) };
        self.joins.indexes.entry((join.site, depth)).or_default().stamp = Some(stamp);
        Ok(Plan::Build)
    }

    pub(super) fn add_join_key(&mut self, site: JoinSite, depth: usize, state: FieldReg, key: &Value) {
        let field = self.cursor(state).field;
        let index = self.joins.indexes.entry((site, depth)).or_default();
        index.is_huge |= self.tree.live_fields() > SPARED_FIELDS;
        if let Some(key_type) = key.data_type() {
            index.has_mixed_keys |= *index.key_type.get_or_insert(key_type) != key_type;
        }
        index.rows.push(Row { field, key: key.clone(), next: 0 });
    }

    pub(super) fn seal_join(&mut self, site: JoinSite, depth: usize, state: FieldReg) {
        self.joins.indexes.entry((site, depth)).or_default().is_sealed = true;
        self.rewind_loop(state);
    }

    pub(super) fn next_joined(&mut self, registers: &mut Registers, join: &JoinOp, depth: usize) -> Result<bool> {
        let Value::Integer(place) = *registers.get(join.position.into()) else {
            return self.next(registers, join.state, &join.step);
        };
        let row = self
            .joins
            .indexes
            .get(&(join.site, depth))
            .and_then(|index| index.rows.get((place as usize).checked_sub(1)?));
        let Some(&Row { field, next, .. }) = row else { return Ok(false) };
        self.safe_point();
        let found = self.reach(self.cursor(join.state.plus(1)), |tree, parent| match tree.resolve(field) {
            Some(row) => Ok(Some(row)),
            None => {
                let filter = filter(tree, registers, &join.step)?;
                tree.nth_child(parent, &filter, place as u64)
            }
        })?;
        *registers.variable(join.position.into()) = Value::Integer(next.into());
        self.set_cursor(join.state, found.unwrap_or_default());
        Ok(found.is_some())
    }
}

impl Index {
    /// `None` where only comparing row by row gives ESQL's answer, or its exception.
    fn first_candidate(&mut self, context: &mut Context, hasher: &impl BuildHasher, probe: &Value) -> Option<u32> {
        let (Some(key_type), Some(probe_type)) = (self.key_type, probe.data_type()) else { return Some(0) };
        let compared_as = match (key_type, probe_type) {
            _ if self.has_mixed_keys => return None,
            (Type::Character, other) | (other, Type::Character) => other,
            (Type::Integer, Type::Decimal) | (Type::Decimal, Type::Integer) => Type::Decimal,
            (key_type, probe_type) => (key_type == probe_type).then_some(key_type)?,
        };
        if self.table.as_ref().is_none_or(|(hashed_as, _)| *hashed_as != compared_as) {
            self.table = Some((compared_as, self.chain_rows(context, hasher, compared_as)));
        }
        let table = self.table.as_ref()?.1.as_ref()?;
        Some(table.get(&hash(context, hasher, probe, compared_as)?).copied().unwrap_or(0))
    }

    fn chain_rows(
        &mut self,
        context: &mut Context,
        hasher: &impl BuildHasher,
        compared_as: Type,
    ) -> Option<HashMap<u64, u32>> {
        let mut table = HashMap::with_capacity_and_hasher(self.rows.len(), Default::default());
        for (place, row) in self.rows.iter_mut().enumerate().rev().filter(|(_, row)| !row.key.is_null()) {
            row.next = table
                .insert(hash(context, hasher, &row.key, compared_as)?, u32::try_from(place + 1).ok()?)
                .unwrap_or(0);
        }
        Some(table)
    }
}

/// Equal for values that `=` finds equal once they are cast to `compared_as`.
#[inline]
fn hash(context: &mut Context, hasher: &impl BuildHasher, value: &Value, compared_as: Type) -> Option<u64> {
    Some(match esql_stdlib::cast(context, value, compared_as).ok()? {
        Value::Character(text) => hasher.hash_one(text.trim_end_matches(' ')),
        Value::Integer(integer) => hasher.hash_one(integer),
        Value::Decimal(decimal) if decimal.is_finite() => hasher.hash_one(decimal.key()),
        // Adding zero makes the two zeros one.
        Value::Float(float) => hasher.hash_one((float + 0.0).to_bits()),
        Value::Boolean(truth) => hasher.hash_one(truth),
        Value::Blob(bytes) => hasher.hash_one(&bytes[..]),
        Value::Date(date) => hasher.hash_one(date),
        Value::Timestamp(moment) | Value::GmtTimestamp(moment) if value.data_type() == Some(compared_as) => {
            hasher.hash_one(moment)
        }
        _ => return None,
    })
}
