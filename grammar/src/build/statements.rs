//! Statements whose clauses need sorting or checking.

use super::expressions::is_context;
use super::{Builder, Clause};
use crate::ast::*;

pub enum CreateClause {
    Named(Clause),
    As(Ident),
    Repeat,
    Identity(Step),
    From(Path),
    Parse(Box<BitStream>),
}

pub enum MoveClause {
    Named(Clause),
    /// A word followed by `*`.
    Any(Span),
    Identity(Step),
}

/// What follows a word of PROPAGATE.
pub enum Operand {
    Expr(Expr),
    Default,
    None,
}

impl Builder<'_> {
    pub fn declare(
        &mut self,
        names: Vec<Ident>,
        storage: Storage,
        (declared, span): (DeclaredType, Span),
        initial: Option<Expr>,
    ) -> StatementKind {
        let is_reference = matches!(
            declared,
            DeclaredType::Variable(DataType::Reference) | DeclaredType::Constant(DataType::Reference)
        );
        match &initial {
            None if is_reference => self.fail(span, "a REFERENCE needs TO and the field that it points at"),
            Some(target) if is_reference && !matches!(target.kind, ExprKind::Path(_)) && !is_context(target) => {
                self.fail(target.span, "a REFERENCE must point at a field or a variable");
            }
            _ => {}
        }
        StatementKind::Declare(Declare { names, storage, declared, initial })
    }

    pub fn labelled(&self, name: Option<Ident>, mut kind: StatementKind) -> StatementKind {
        use StatementKind::{Begin, Loop, Repeat, While};
        if let Begin { label, .. } | While { label, .. } | Repeat { label, .. } | Loop { label, .. } = &mut kind {
            *label = name;
        }
        kind
    }

    pub fn create(
        &mut self,
        relation: Option<Relation>,
        target: Path,
        clauses: Vec<(CreateClause, Span)>,
    ) -> StatementKind {
        let span = clauses.last().map_or(target.span, |(_, last)| clauses[0].1.to(*last));
        let (mut alias, mut repeat, mut identity, mut from, mut parse) = (None, false, None, None, None);
        let mut named = Vec::new();
        for (clause, span) in clauses {
            let is_repeated = match clause {
                CreateClause::Named(clause) => {
                    named.push(clause);
                    false
                }
                CreateClause::As(name) => alias.replace(name).is_some(),
                CreateClause::Repeat => std::mem::replace(&mut repeat, true),
                CreateClause::Identity(step) => identity.replace(step).is_some(),
                CreateClause::From(path) => from.replace(path).is_some(),
                CreateClause::Parse(stream) => parse.replace(stream).is_some(),
            };
            if is_repeated {
                self.fail(span, "this clause is given more than once");
            }
        }
        let [domain, field_type, namespace, name, value] =
            self.clauses("CREATE", ["DOMAIN", "TYPE", "NAMESPACE", "NAME", "VALUE"], named);
        let is_named = field_type.is_some() || namespace.is_some() || name.is_some();
        let (repeats, copies, parses) = (("REPEAT", repeat), ("FROM", from.is_some()), ("PARSE", parse.is_some()));
        let _ = self.exclusive(
            span,
            &[("TYPE, NAMESPACE or NAME", is_named), ("IDENTITY", identity.is_some()), repeats, copies, parses],
        ) && self.exclusive(span, &[("VALUE", value.is_some()), copies, parses])
            && self.exclusive(span, &[("CREATE FIELD", relation.is_none()), parses]);
        if repeat && !matches!(relation, Some(Relation::PreviousSibling | Relation::NextSibling)) {
            self.fail(span, "REPEAT goes only with PREVIOUSSIBLING and NEXTSIBLING");
        }
        let create = Create {
            relation,
            target,
            alias,
            domain,
            repeat,
            field_type,
            namespace,
            name,
            identity,
            value,
            from,
            parse,
        };
        StatementKind::Create(Box::new(create))
    }

    /// Whether at most one of `clauses` is present. More is an error.
    fn exclusive(&mut self, span: Span, clauses: &[(&str, bool)]) -> bool {
        let mut present = clauses.iter().filter(|(_, present)| *present);
        let (Some((first, _)), Some((second, _))) = (present.next(), present.next()) else { return true };
        self.fail(span, format!("{second} does not go with {first}"));
        false
    }

    pub fn move_filter(&mut self, relation: Relation, clauses: Vec<(MoveClause, Span)>) -> MoveTarget {
        let (count, mut identity, mut named) = (clauses.len(), None, Vec::new());
        for (clause, span) in clauses {
            match clause {
                MoveClause::Named(clause) => named.push((clause.word, Some(clause.value))),
                MoveClause::Any(word) if self.text(word).eq_ignore_ascii_case("NAMESPACE") => named.push((word, None)),
                MoveClause::Any(_) => self.fail(span, "only NAMESPACE takes `*`"),
                MoveClause::Identity(_) if count > 1 => self.fail(span, "IDENTITY does not go with any other clause"),
                MoveClause::Identity(step) => identity = Some(step),
            }
        }
        let [field_type, namespace, name] = self.sort("MOVE", ["TYPE", "NAMESPACE", "NAME"], named);
        let filter = MoveFilter {
            field_type: field_type.flatten(),
            any_namespace: matches!(namespace, Some(None)),
            namespace: namespace.flatten(),
            name: name.flatten(),
            identity,
            ..MoveFilter::default()
        };
        MoveTarget::Relative(relation, Box::new(filter))
    }

    pub fn move_repeat(&mut self, relation: Relation, parts: Vec<(FieldPart, Span)>) -> MoveTarget {
        let given = self.sort("REPEAT", ["TYPE", "NAME"], parts.into_iter().map(|(_, span)| (span, ())));
        let [repeat_type, repeat_name] = given.map(|part| part.is_some());
        MoveTarget::Relative(relation, Box::new(MoveFilter { repeat_type, repeat_name, ..MoveFilter::default() }))
    }

    pub fn call_statement(
        &mut self,
        (call, span): (ExprKind, Span),
        place: Option<(Option<Path>, Option<Expr>)>,
        into: Option<Path>,
    ) -> StatementKind {
        let (database, external_schema) = place.unwrap_or_default();
        match (call, into) {
            (ExprKind::Call(call), into) => {
                StatementKind::Call(Box::new(CallStatement { call: *call, database, external_schema, into }))
            }
            // A built-in with a syntax of its own has no `Call`, and the statement means the same as SET.
            (built_in, Some(target)) => StatementKind::Set { target, part: None, value: self.expr(built_in, span) },
            (_, None) => {
                self.fail(span, "this function returns a value, so the CALL needs INTO");
                StatementKind::Return(None)
            }
        }
    }

    pub fn propagate(&mut self, clauses: Vec<(Span, Operand)>) -> StatementKind {
        let words = ["TERMINAL", "LABEL", "ENVIRONMENT", "MESSAGE", "EXCEPTION", "FINALIZE", "DELETE"];
        let [expressions @ .., finalize, delete] = self.sort("PROPAGATE", words, clauses);
        let [terminal, label, environment, message, exception] =
            expressions.map(|operand| if let Some(Operand::Expr(value)) = operand { Some(value) } else { None });
        if let (Some(_), Some(label)) = (&terminal, &label) {
            self.fail(label.span, "PROPAGATE goes to a terminal or to a label, not both");
        }
        let [finalize_none, delete_none] = [finalize, delete].map(|operand| matches!(operand, Some(Operand::None)));
        let propagate = Propagate { terminal, label, environment, message, exception, finalize_none, delete_none };
        StatementKind::Propagate(Box::new(propagate))
    }

    pub fn report(&mut self, owner: &str, clauses: Vec<Clause>, values: Option<Vec<Expr>>) -> Box<Report> {
        let [severity, catalog, message] = self.clauses(owner, ["SEVERITY", "CATALOG", "MESSAGE"], clauses);
        Box::new(Report { severity, catalog, message, values: values.unwrap_or_default() })
    }
}
