//! The statements that shape trees and move about them: CREATE, DELETE, DETACH, ATTACH, MOVE, and ASBITSTREAM.

use esql_grammar::ast::{BitStream, Create, Expr, Ident, MoveFilter, MoveTarget, Path, Relation};
use esql_runtime::Type;
use esql_runtime::names::Symbol;
use esql_runtime::tree::Position;

use super::{Compiler, Compiling, Typed};
use crate::Access;
use crate::bytecode::{
    Binding, BitStreamClauses, CreateOp, FieldPath, FieldReg, GeneralStep, NamePart, Op, Step, StepIndex,
};

fn position(relation: Relation) -> Position {
    match relation {
        Relation::FirstChild => Position::FirstChild,
        Relation::LastChild => Position::LastChild,
        Relation::PreviousSibling => Position::PreviousSibling,
        Relation::NextSibling => Position::NextSibling,
    }
}

impl Compiler<'_> {
    pub(super) fn create(&mut self, create: &Create) -> Compiling {
        let target = self.field_path(&create.target)?;
        let domain = self.optional(create.domain.as_ref())?;
        let is_plain = create.relation == Some(Relation::LastChild)
            && domain.is_none()
            && create.from.is_none()
            && create.parse.is_none()
            && !create.repeat;
        // A new field has no namespace to keep.
        let unqualified = if is_plain { NamePart::Fixed(Symbol::new("")) } else { NamePart::Any };
        let identity = match &create.identity {
            Some(step) => self.step(step)?,
            None => self.clauses_step(&create.field_type, &create.namespace, &create.name, unqualified)?,
        };
        let value = create.value.as_ref().map(|value| self.value(value)).transpose()?.map(|value| value.operand);
        let from = create.from.as_ref().map(|from| self.find_path(from)).transpose()?;
        let parse = match &create.parse {
            Some(parse) => Some((self.stable_value(&parse.subject)?.operand, self.bit_stream_clauses(parse)?)),
            None => None,
        };
        let alias = create.alias.as_ref().map(|alias| self.reference_variable(alias)).transpose()?;
        // FROM may name the reference that AS is about to move.
        let dst = alias.filter(|_| from.is_none()).unwrap_or_else(|| self.field_register());
        if is_plain && value.is_none() && matches!(identity, Step::Named { .. }) {
            let steps = target.steps.into_iter().chain([identity]).collect();
            self.emit(Op::AddChild { dst, path: FieldPath { steps, ..target } });
        } else {
            let anchor = self.make(target);
            let (position, like) = (create.relation.map(position), from.or(create.repeat.then_some(anchor)));
            self.emit(Op::Create(Box::new(CreateOp { dst, anchor, position, domain, identity, like, value, parse })));
        }
        if let Some(src) = from {
            self.emit(Op::Copy { src, take_name: false, path: Box::new(dst.into()) });
            alias.inspect(|&alias| self.emit(Op::MoveField { dst: alias, src: dst }));
        }
        self.trace_field(create.target.span, Access::Create, &dst.into(), false);
        Ok(())
    }

    /// The clauses TYPE, NAMESPACE and NAME as a step. `unqualified` is the namespace where there is only a NAME.
    fn clauses_step(
        &mut self,
        kind: &Option<Expr>,
        namespace: &Option<Expr>,
        name: &Option<Expr>,
        unqualified: NamePart,
    ) -> Compiling<Step> {
        let kind = kind.as_ref().map(|kind| self.field_type(kind)).transpose()?;
        let namespace = match (namespace, name) {
            (Some(namespace), _) => self.computed_part(namespace)?,
            (None, Some(_)) => unqualified,
            (None, None) => NamePart::Any,
        };
        let local = name.as_ref().map_or(Ok(NamePart::Any), |name| self.computed_part(name))?;
        Ok(self.simplest_step(GeneralStep { namespace, local, kind, index: StepIndex::First }))
    }

    fn bit_stream_clauses(&mut self, clauses: &BitStream) -> Compiling<BitStreamClauses> {
        Ok(BitStreamClauses {
            encoding: self.optional(clauses.encoding.as_ref())?,
            ccsid: self.optional(clauses.ccsid.as_ref())?,
            set: self.optional(clauses.set.as_ref())?,
            message_type: self.optional(clauses.message_type.as_ref())?,
            format: self.optional(clauses.format.as_ref())?,
            options: self.optional(clauses.options.as_ref())?,
        })
    }

    pub(super) fn as_bit_stream(&mut self, bit_stream: &BitStream) -> Compiling<Typed> {
        let mark = self.mark();
        let field = self.field_argument(&bit_stream.subject)?;
        let clauses = Box::new(self.bit_stream_clauses(bit_stream)?);
        Ok(self.result(mark, Some(Type::Blob), |dst| Op::AsBitStream { dst, field, clauses }))
    }

    pub(super) fn delete(&mut self, relation: Option<Relation>, target: &Path) -> Compiling {
        if relation.is_none() && super::path::is_list(target) {
            return self.for_each_field(target, None, &mut |this, field| {
                this.emit(Op::Delete { field, position: None });
                Ok(())
            });
        }
        let field = self.find_path(target)?;
        self.emit(Op::Delete { field, position: relation.map(position) });
        Ok(())
    }

    pub(super) fn detach(&mut self, path: &Path) -> Compiling {
        let field = self.find_path(path)?;
        self.emit(Op::Detach { field });
        Ok(())
    }

    pub(super) fn attach(&mut self, source: &Path, target: &Path, relation: Relation) -> Compiling {
        let (field, anchor) = (self.find_path(source)?, self.make_path(target)?);
        self.emit(Op::Attach { field, anchor, position: position(relation) });
        Ok(())
    }

    pub(super) fn move_reference(&mut self, reference: &Ident, to: &MoveTarget) -> Compiling {
        let field = self.reference_variable(reference)?;
        let op = match to {
            MoveTarget::To(path) => Op::Point { dst: field, path: self.field_path(path)? },
            MoveTarget::Parent => Op::SeekParent { field },
            MoveTarget::Relative(relation, filter) => self.seek(field, position(*relation), filter)?,
        };
        self.emit(op);
        self.trace_binding(reference.span, &Binding::Reference(field));
        Ok(())
    }

    fn seek(&mut self, field: FieldReg, position: Position, filter: &MoveFilter) -> Compiling<Op> {
        if filter.repeat_type || filter.repeat_name {
            return Ok(Op::SeekAlike { field, position, same_type: filter.repeat_type, same_name: filter.repeat_name });
        }
        let unqualified = if filter.any_namespace { NamePart::Any } else { NamePart::Fixed(Symbol::new("")) };
        let step = match &filter.identity {
            Some(step) => self.step(step)?,
            None => self.clauses_step(&filter.field_type, &filter.namespace, &filter.name, unqualified)?,
        };
        Ok(Op::Seek { field, position, step })
    }

    fn reference_variable(&mut self, name: &Ident) -> Compiling<FieldReg> {
        match self.lookup(&name.text) {
            Some((Binding::Reference(field), _)) => Ok(field),
            Some(_) => Err(self.error(
                name.span,
                "not-a-reference",
                format!("{} is not a REFERENCE variable, so it cannot be moved", name.text),
            )),
            None => Err(self.undeclared(name)),
        }
    }
}
