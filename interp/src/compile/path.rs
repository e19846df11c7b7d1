//! Paths: deciding whether one names a variable, a constant or a field, and compiling its steps.

use esql_grammar::ast::{self, Expr, ExprKind, Ident, Index, Path, StepName, StepNamespace};
use esql_runtime::names::Symbol;
use esql_runtime::{Type, Value};

use super::builtins::unsupported;
use super::scope::Origin;
use super::symbols::dotted;
use super::{Compiler, Compiling, Typed};
use crate::Access;
use crate::bytecode::{Binding, FieldPath, FieldReg, GeneralStep, NamePart, Op, Operand, Role, Slot, Step, StepIndex};

/// The prefixes that need no declaration.
const KNOWN_PREFIXES: [(&str, &str); 2] =
    [("xmlns", "http://www.w3.org/2000/xmlns/"), ("xml", "http://www.w3.org/XML/1998/namespace")];

pub(super) enum Resolved<'a> {
    Variable {
        slot: Slot,
        data_type: Type,
        role: Role,
        origin: Origin,
    },
    Field(FieldSyntax<'a>),
    /// A constant or a function without brackets that the language provides, by its name.
    Provided(String),
}

/// A field reference whose steps have yet to be compiled.
pub(super) struct FieldSyntax<'a> {
    base: FieldReg,
    implied: Option<Step>,
    steps: &'a [ast::Step],
    /// Whether it is a REFERENCE variable alone.
    pub is_reference: bool,
}

/// Whether a path ends with `[]`.
pub(super) fn is_list(path: &Path) -> bool {
    matches!(path.steps.last().map_or(&path.root_index, |step| &step.index), Index::All)
}

/// The path that is only this name.
pub(super) fn variable(name: &Ident, root_index: Index) -> Path {
    Path { root: name.clone(), root_index, steps: Vec::new(), span: name.span }
}

/// The name of a step that is only a name.
fn plain_name(step: &ast::Step) -> Option<&Ident> {
    match (&step.field_type, &step.namespace, &step.name, &step.index) {
        (None, StepNamespace::Absent, StepName::Named { name, .. }, Index::None) => Some(name),
        _ => None,
    }
}

/// The name of a path such as `XMLNSC.Attribute`, if it is only names.
fn provided_name(path: &Path) -> Option<String> {
    let steps: Option<Vec<_>> = path.steps.iter().map(plain_name).collect();
    let name = dotted(std::iter::once(&path.root).chain(steps?));
    Some(name.strip_prefix("SQL.").map(str::to_owned).unwrap_or(name))
}

impl Compiler<'_> {
    pub(super) fn resolve<'a>(&mut self, path: &'a Path) -> Compiling<Resolved<'a>> {
        match self.try_resolve(path) {
            Some(resolved) => resolved,
            // ACE 13's context tree is valid ESQL, so it must not stop the rest of the module from running.
            None if path.root.text == "Context" && self.module_kind().is_some() => {
                self.always_fails(path.root.span, "unsupported", unsupported("the Context tree"));
                let base = FieldReg::ENVIRONMENT;
                Ok(Resolved::Field(FieldSyntax { base, implied: None, steps: &path.steps, is_reference: false }))
            }
            None => Err(self.undeclared(&path.root)),
        }
    }

    /// `None` if the path starts with a name that means nothing.
    pub(super) fn try_resolve<'a>(&mut self, path: &'a Path) -> Option<Compiling<Resolved<'a>>> {
        let provided = || provided_name(path).filter(|name| super::builtins::is_provided(name));
        let (binding, origin, steps) = match self.lookup(&path.root.text) {
            // A scalar called `JSON` or `SQL` does not hide `JSON.Array` or `SQL.BrokerName`.
            Some((Binding::Scalar { .. }, _))
                if !path.steps.is_empty()
                    && let Some(name) = provided() =>
            {
                return Some(Ok(Resolved::Provided(name)));
            }
            Some((binding, origin)) => (binding, origin, &path.steps[..]),
            None if let Some(qualified) = self.qualified_variable(path) => qualified,
            None if let Some(name) = provided() => return Some(Ok(Resolved::Provided(name))),
            None => {
                let implied = Some(self.named_step(&path.root.text));
                return Some(Ok(Resolved::Field(FieldSyntax {
                    base: self.scope.row?,
                    implied,
                    steps: &path.steps,
                    is_reference: false,
                })));
            }
        };
        let field = |base, implied, is_reference| Resolved::Field(FieldSyntax { base, implied, steps, is_reference });
        Some(Ok(match binding {
            Binding::Scalar { data_type, .. } if !steps.is_empty() => {
                let message = format!("{} is a {data_type} variable, so it has no fields", path.root.text);
                return Some(Err(self.error(path.span, "not-a-field", message)));
            }
            Binding::Scalar { slot, data_type, role } => Resolved::Variable { slot, data_type, role, origin },
            Binding::Reference(base) => field(base, None, steps.is_empty()),
            Binding::Tree { field: base, .. } => field(base, None, false),
            Binding::UnderRoot(step) => field(FieldReg::INPUT_ROOT, Some(step), false),
        }))
    }

    /// A variable written with its schema, as in `common.codes.OK`, and the steps after it.
    fn qualified_variable<'a>(&mut self, path: &'a Path) -> Option<(Binding, Origin, &'a [ast::Step])> {
        let mut schema = path.root.text.clone();
        for (place, step) in path.steps.iter().enumerate() {
            let name = &plain_name(step)?.text;
            if let Some(id) = self.symbols.qualified_variable(&schema, name) {
                self.use_global(id);
                return Some((self.symbols.binding(id).clone(), Origin::Global(id), &path.steps[place + 1..]));
            }
            schema = format!("{schema}.{name}");
        }
        None
    }

    /// The field that an expression names, if it is a field reference.
    pub(super) fn as_field<'a>(&mut self, expr: &'a Expr) -> Compiling<Option<FieldSyntax<'a>>> {
        let ExprKind::Path(path) = &expr.kind else { return Ok(None) };
        Ok(if let Resolved::Field(field) = self.resolve(path)? { Some(field) } else { None })
    }

    /// A path that has to be a field. A scalar variable becomes one, as a REFERENCE can point at it.
    pub(super) fn field_syntax<'a>(&mut self, path: &'a Path) -> Compiling<FieldSyntax<'a>> {
        let base = match self.resolve(path)? {
            Resolved::Field(field) => return Ok(field),
            Resolved::Variable { slot: Slot::Field(field), .. } => field,
            Resolved::Variable { role: Role::Variable, origin, .. } => {
                match origin {
                    _ if self.in_eval => {
                        let message = "EVAL cannot make a reference to a scalar variable";
                        return Err(self.error(path.span, "not-a-field", message));
                    }
                    Origin::Local(declaration) => _ = self.boxed.insert(declaration),
                    Origin::Global(id) => self.globals_to_box.push(id),
                    Origin::Predefined => {}
                }
                // This chunk is about to be compiled again.
                FieldReg::ENVIRONMENT
            }
            Resolved::Variable { .. } | Resolved::Provided(_) => {
                let value = self.path_value(path)?;
                self.new_cell(value.operand)
            }
        };
        Ok(FieldSyntax { base, implied: None, steps: &[], is_reference: false })
    }

    /// A new field that holds a scalar.
    pub(super) fn new_cell(&mut self, value: Operand) -> FieldReg {
        let field = self.field_register();
        self.emit(Op::NewRow { dst: field });
        self.emit(Op::SetPart { field, part: ast::FieldPart::Value, src: value });
        field
    }

    pub(super) fn field_path(&mut self, path: &Path) -> Compiling<FieldPath> {
        let syntax = self.field_syntax(path)?;
        self.compile_path(syntax)
    }

    /// Computes what the steps need into registers, which stay taken.
    pub(super) fn compile_path(
        &mut self,
        FieldSyntax { base, implied, steps, .. }: FieldSyntax,
    ) -> Compiling<FieldPath> {
        for step in steps.iter().rev().skip(1).filter(|step| matches!(step.index, Index::All)) {
            self.warn(
                step.span,
                "wrong-shape",
                "[] before the last step takes only the first match; use FOR or SELECT to reach them all",
            );
        }
        let steps = implied.into_iter().map(Ok).chain(steps.iter().map(|step| self.step(step)));
        Ok(FieldPath { base, steps: steps.collect::<Compiling<_>>()? })
    }

    /// A register that refers to the field at a path, or to nothing if it is missing.
    pub(super) fn find(&mut self, path: FieldPath) -> FieldReg {
        self.reach(path, |dst, path| Op::Find { dst, path })
    }

    /// A register that refers to the field at a path, which is created if it is missing.
    pub(super) fn make(&mut self, path: FieldPath) -> FieldReg {
        self.reach(path, |dst, path| Op::Make { dst, path })
    }

    fn reach(&mut self, path: FieldPath, op: fn(FieldReg, FieldPath) -> Op) -> FieldReg {
        if path.steps.is_empty() {
            return path.base;
        }
        let dst = self.field_register();
        self.emit(op(dst, path));
        dst
    }

    pub(super) fn find_path(&mut self, path: &Path) -> Compiling<FieldReg> {
        let compiled = self.field_path(path)?;
        self.trace_path(path, Access::Read, &compiled);
        Ok(self.find(compiled))
    }

    pub(super) fn make_path(&mut self, path: &Path) -> Compiling<FieldReg> {
        self.field_path(path).map(|path| self.make(path))
    }

    /// `[]` is compiled as the first match; whoever wants the list takes the step apart from its path.
    pub(super) fn step(&mut self, step: &ast::Step) -> Compiling<Step> {
        let kind = step.field_type.as_deref().map(|kind| self.field_type(kind)).transpose()?;
        let local = match &step.name {
            StepName::Named { name, quoted: false }
                if let Some((Binding::Scalar { role: Role::Name, .. }, _)) = self.peek(&name.text) =>
            {
                self.variable_name_part(name)?
            }
            StepName::Named { name, .. } => self.fixed_part(&name.text),
            StepName::Computed(name) => self.computed_part(name)?,
            StepName::Any | StepName::Omitted => NamePart::Any,
        };
        let namespace = match &step.namespace {
            StepNamespace::Absent if matches!(local, NamePart::Any) => NamePart::Any,
            StepNamespace::Absent | StepNamespace::Empty => NamePart::Fixed(Symbol::new("")),
            StepNamespace::Prefix(prefix) if let Some((Binding::Scalar { .. }, _)) = self.peek(&prefix.text) => {
                self.variable_name_part(prefix)?
            }
            // An undeclared prefix stands for its own text.
            StepNamespace::Prefix(prefix) => {
                let known = KNOWN_PREFIXES.iter().find(|known| known.0 == prefix.text);
                self.fixed_part(known.map_or(&prefix.text, |known| known.1))
            }
            StepNamespace::Computed(namespace) => self.computed_part(namespace)?,
            StepNamespace::Any => NamePart::Any,
        };
        let index = match &step.index {
            Index::None | Index::All | Index::Forward(None) => StepIndex::First,
            Index::Backward(None) => StepIndex::Last,
            Index::Forward(Some(n)) => match self.step_value(n)?.operand {
                one if self.constant_value(one) == Some(&Value::Integer(1)) => StepIndex::First,
                n => StepIndex::FromStart(n),
            },
            Index::Backward(Some(n)) => StepIndex::FromEnd(self.step_value(n)?.operand),
        };
        Ok(self.simplest_step(GeneralStep { namespace, local, kind, index }))
    }

    /// A path is followed after the rest of its statement is computed, yet `SET a[i] = f(i)` means the `i` of before.
    fn step_value(&mut self, expr: &Expr) -> Compiling<Typed> {
        if self.calls_routine { self.stable_value(expr) } else { self.value(expr) }
    }

    pub(super) fn simplest_step(&self, step: GeneralStep) -> Step {
        let kind = match step.kind.map(|kind| self.constant_value(kind)) {
            None => None,
            // A field takes only the low 32 bits of a constant.
            Some(Some(Value::Integer(kind))) => Some(*kind as u32),
            Some(_) => return Step::General(Box::new(step)),
        };
        match (step.namespace, step.local, step.index) {
            (NamePart::Fixed(namespace), NamePart::Fixed(local), StepIndex::First) => {
                Step::Named { name: Symbol::qualified(&namespace.text(), &local.text()), kind }
            }
            (NamePart::Fixed(namespace), NamePart::Fixed(local), StepIndex::FromStart(n)) if kind.is_none() => {
                Step::Nth { name: Symbol::qualified(&namespace.text(), &local.text()), n }
            }
            _ => Step::General(Box::new(step)),
        }
    }

    /// The step for a child with this name, in no namespace.
    pub(super) fn named_step(&mut self, name: &str) -> Step {
        let (namespace, local) = (NamePart::Fixed(Symbol::new("")), self.fixed_part(name));
        self.simplest_step(GeneralStep { namespace, local, kind: None, index: StepIndex::First })
    }

    /// In `(XMLNSC.Attribute)`, the constant is meant even where a reference is called XMLNSC.
    pub(super) fn field_type(&mut self, kind: &Expr) -> Compiling<Operand> {
        if let ExprKind::Path(path) = &kind.kind
            && !path.steps.is_empty()
            && let Some(value) = provided_name(path).and_then(|name| esql_stdlib::constants::constant(&name))
        {
            return Ok(self.constant(value).operand);
        }
        Ok(self.step_value(kind)?.operand)
    }

    fn fixed_part(&mut self, text: &str) -> NamePart {
        if self.in_eval { NamePart::Computed(self.constant(text).operand) } else { NamePart::Fixed(Symbol::new(text)) }
    }

    pub(super) fn computed_part(&mut self, expr: &Expr) -> Compiling<NamePart> {
        self.step_value(expr).map(|value| self.name_part(value))
    }

    fn variable_name_part(&mut self, name: &Ident) -> Compiling<NamePart> {
        self.path_value(&variable(name, Index::None)).map(|value| self.name_part(value))
    }

    fn name_part(&mut self, value: Typed) -> NamePart {
        match self.constant_value(value.operand) {
            Some(Value::Character(text)) if !self.in_eval => NamePart::Fixed(Symbol::new(text)),
            _ => NamePart::Computed(value.operand),
        }
    }

    /// The scalar value of a variable, constant or field.
    pub(super) fn path_value(&mut self, path: &Path) -> Compiling<Typed> {
        let mark = self.mark();
        match self.resolve(path)? {
            Resolved::Variable { slot: Slot::Operand(operand), data_type, .. } => {
                let value = Typed { operand, data_type: Some(data_type) };
                self.trace_value(path.span, Access::Read, value);
                Ok(value)
            }
            Resolved::Variable { slot: Slot::Constant(value), .. } => Ok(self.constant(value)),
            Resolved::Variable { slot: Slot::Field(field), data_type, .. } => {
                // A reference may have stored a value of another type.
                let stored = self.result(mark, None, |dst| Op::Read { dst, path: field.into() });
                self.trace_value(path.span, Access::Read, stored);
                Ok(self.convert(stored, data_type, mark))
            }
            Resolved::Field(syntax) => {
                if is_list(path) {
                    self.warn(
                        path.span,
                        "wrong-shape",
                        "one value is needed here, so this list gives only its first; EXISTS tests for a list",
                    );
                }
                let compiled = self.compile_path(syntax)?;
                self.code.span = path.span;
                self.trace_path(path, Access::Read, &compiled);
                Ok(self.result(mark, None, |dst| Op::Read { dst, path: compiled }))
            }
            Resolved::Provided(name) => self.provided(&name, path.span),
        }
    }
}

/// A path's parent, and its last step if it has one.
pub(super) fn split_last(FieldPath { base, steps }: FieldPath) -> (FieldPath, Option<Step>) {
    let mut steps = steps.into_vec();
    let last = steps.pop();
    (FieldPath { base, steps: steps.into() }, last)
}
