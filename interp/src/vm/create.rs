//! CREATE, DELETE, DETACH and ATTACH.

use esql_runtime::domain::DomainId;
use esql_runtime::names::Name;
use esql_runtime::tree::{Filter, NodeId, Position, Tree};
use esql_runtime::{Exception, Result, Value, field_type};

use super::paths::{self, filter, text};
use super::registers::Registers;
use super::{Cursor, Vm};
use crate::bytecode::{CreateOp, FieldPath, FieldReg};

impl Vm {
    pub(super) fn create(&mut self, registers: &Registers, op: &CreateOp) -> Result<()> {
        self.safe_point();
        let anchor = self.cursor(op.anchor);
        let domain =
            registers.optional(op.domain).map(|domain| DomainId::from_name(&text(domain, "a DOMAIN")?)).transpose()?;
        let like = match op.like {
            Some(like) => self.with_field(self.cursor(like), |tree, like| {
                Ok((tree.namespace(like).clone(), tree.local_name(like).clone(), tree.kind(like)))
            })?,
            None => None,
        };
        let parsed = self.parsed(registers, op, domain)?;
        let created = self.reach(anchor, |tree, anchor| {
            let identity = match &like {
                Some((namespace, local, kind)) => {
                    Filter::named(Name { namespace: tree.names.intern(namespace), local: tree.names.intern(local) })
                        .of_kind(*kind)
                }
                None => filter(tree, registers, &op.identity)?,
            };
            let field = match (op.position, parsed) {
                (Some(position), Some(parsed)) => {
                    let parsed = tree.resolve(parsed.field).expect("it has just been parsed");
                    tree.insert(parsed, anchor, position).map(|()| relabel(tree, parsed, &identity))?
                }
                (Some(position), None) => add_field(tree, anchor, position, &identity, domain, op.value.is_some())?,
                (None, _) => {
                    domain.inspect(|&domain| tree.set_domain(anchor, domain));
                    relabel(tree, anchor, &identity)
                }
            };
            match registers.optional(op.value) {
                Some(value) if identity.kind().is_some() => tree.set_value(field, value.clone()),
                Some(value) => tree.assign(field, value.clone()),
                None => {}
            }
            Ok(Some(field))
        })?;
        self.set_cursor(op.dst, created.unwrap_or_default());
        Ok(())
    }

    #[inline(never)]
    pub(super) fn add_child(&mut self, registers: &Registers, dst: FieldReg, path: &FieldPath) -> Result<()> {
        self.safe_point();
        let (parents, last) = path.steps.split_at(path.steps.len() - 1);
        let added = self.reach(self.cursor(path.base), |tree, base| {
            let parent = paths::make(tree, registers, base, parents)?;
            paths::create(tree, registers, parent, last).map(Some)
        })?;
        self.set_cursor(dst, added.unwrap_or_default());
        Ok(())
    }

    /// The loose field that a PARSE clause makes, in the tree of the anchor.
    fn parsed(&mut self, registers: &Registers, op: &CreateOp, domain: Option<DomainId>) -> Result<Option<Cursor>> {
        let (Some((bytes, clauses)), anchor) = (&op.parse, self.cursor(op.anchor)) else { return Ok(None) };
        let Some(own) = self.with_field(anchor, |tree, anchor| Ok(tree.domain(anchor)))? else { return Ok(None) };
        let domain = domain.unwrap_or(own);
        if !domain.is_body() && !domain.is_header() {
            return Err(Exception::recoverable(2310, "PARSE needs a DOMAIN here, as the target belongs to no parser"));
        }
        let field = match registers.get(*bytes) {
            Value::Null => self.tree.new_loose(domain.field_name(), field_type::NAME, domain),
            bytes => self.parse(registers, domain, bytes, clauses)?,
        };
        self.bring(Cursor::at(&self.tree, field, false), anchor.shared)
    }

    #[inline(always)]
    pub(super) fn delete(&mut self, field: FieldReg, position: Option<Position>) -> Result<()> {
        self.with_field(self.cursor(field), |tree, field| {
            let doomed = position.map_or(Ok(Some(field)), |position| tree.neighbour(field, position, &Filter::ANY))?;
            doomed.inspect(|&doomed| tree.delete(doomed));
            Ok(())
        })
        .map(drop)
    }

    pub(super) fn detach(&mut self, field: FieldReg) -> Result<()> {
        let cursor = self.cursor(field);
        let had_parent =
            self.with_field(cursor, |tree, field| Ok(tree.parent(field).inspect(|_| tree.detach(field)).is_some()))?;
        if cursor.shared && had_parent == Some(true) {
            self.locks.detached.push(cursor.field);
        }
        Ok(())
    }

    pub(super) fn attach(&mut self, field: FieldReg, anchor: FieldReg, position: Position) -> Result<()> {
        let (field, anchor) = (self.cursor(field), self.cursor(anchor));
        if field.shared != anchor.shared && self.is_connected(field) && self.is_connected(anchor) {
            return Err(Exception::recoverable(
                2503,
                "ATTACH cannot move a field into or out of a SHARED variable; copy it with SET",
            ));
        }
        self.with_both(anchor, field, |tree, anchor, field| tree.attach(field, anchor, position))
    }
}

fn add_field(
    tree: &mut Tree,
    anchor: NodeId,
    position: Position,
    identity: &Filter,
    domain: Option<DomainId>,
    has_value: bool,
) -> Result<NodeId> {
    let (name, plain_kind) = match (identity.local(), domain) {
        (Some(_), _) => (identity.name(), field_type::NAME),
        (None, Some(domain)) => (domain.field_name(), field_type::NAME),
        (None, None) => (identity.name(), if has_value { field_type::VALUE } else { field_type::NAME }),
    };
    let domain = domain.unwrap_or(tree.domain_of_child(tree.parent_at(anchor, position)?, name));
    let field = tree.new_loose(name, identity.kind().unwrap_or(plain_kind), domain);
    tree.insert(field, anchor, position).map(|()| field)
}

/// Gives a field the parts of its identity that the statement names.
fn relabel(tree: &mut Tree, field: NodeId, identity: &Filter) -> NodeId {
    let old = tree.name(field);
    let name =
        Name { namespace: identity.namespace().unwrap_or(old.namespace), local: identity.local().unwrap_or(old.local) };
    tree.set_name(field, name);
    identity.kind().inspect(|&kind| tree.set_kind(field, kind));
    field
}
