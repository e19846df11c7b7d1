//! What a name means where it stands: a local, a module variable, a correlation name or a schema variable.

use esql_grammar::Span;
use esql_grammar::ast::{Ident, ModuleKind};

use super::{Compiler, Reported};
use crate::bytecode::{Binding, ChunkId, Environment, FieldReg, Role, Slot, Step, StepIndex};

/// Which declaration a binding came from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Local(Span),
    Global(ChunkId),
    Predefined,
}

const COMPUTE_NAMES: &[(&str, FieldReg)] = &[
    ("InputRoot", FieldReg::INPUT_ROOT),
    ("InputLocalEnvironment", FieldReg::INPUT_LOCAL_ENVIRONMENT),
    ("InputDestinationList", FieldReg::INPUT_LOCAL_ENVIRONMENT),
    ("InputExceptionList", FieldReg::INPUT_EXCEPTION_LIST),
    ("OutputRoot", FieldReg::OUTPUT_ROOT),
    ("OutputLocalEnvironment", FieldReg::OUTPUT_LOCAL_ENVIRONMENT),
    ("OutputDestinationList", FieldReg::OUTPUT_LOCAL_ENVIRONMENT),
    ("OutputExceptionList", FieldReg::OUTPUT_EXCEPTION_LIST),
    ("Environment", FieldReg::ENVIRONMENT),
];

const FILTER_NAMES: &[(&str, FieldReg)] = &[
    ("Root", FieldReg::INPUT_ROOT),
    ("LocalEnvironment", FieldReg::INPUT_LOCAL_ENVIRONMENT),
    ("DestinationList", FieldReg::INPUT_LOCAL_ENVIRONMENT),
    ("ExceptionList", FieldReg::INPUT_EXCEPTION_LIST),
    ("Environment", FieldReg::ENVIRONMENT),
];

fn correlation_name(kind: ModuleKind, name: &str) -> Option<Binding> {
    let (names, prefix) = if kind == ModuleKind::Compute { (COMPUTE_NAMES, "Input") } else { (FILTER_NAMES, "") };
    match name.strip_prefix(prefix) {
        Some("Body") => Some(Binding::UnderRoot(Step::any(StepIndex::Last))),
        Some("Properties") => Some(Binding::UnderRoot(Step::plain("Properties"))),
        _ => {
            names.iter().find(|known| known.0 == name).map(|&(_, field)| Binding::Tree { field, role: Role::Variable })
        }
    }
}

impl Compiler<'_> {
    pub(super) fn bind(&mut self, name: &Ident, binding: Binding) {
        self.scope.locals.push((name.clone(), binding));
    }

    pub(super) fn module_kind(&self) -> Option<ModuleKind> {
        self.home.module.map(|module| self.symbols.modules[module].kind).or(self.symbols.typed_kind(self.home))
    }

    /// What a name means, without noting that it is used.
    pub(super) fn peek(&self, name: &str) -> Option<(Binding, Origin)> {
        let global = |id| (self.symbols.binding(id).clone(), Origin::Global(id));
        // A global's own initial value sees the name that it hides.
        let other = |id: &ChunkId| *id != self.id;
        let local = self.scope.locals.iter().rev().find(|(declared, _)| declared.text == name);
        local
            .map(|(declared, binding)| (binding.clone(), Origin::Local(declared.span)))
            .or_else(|| self.symbols.module_variable(self.home, name).filter(other).map(global))
            .or_else(|| Some((correlation_name(self.module_kind()?, name)?, Origin::Predefined)))
            .or_else(|| Some((correlation_name(self.symbols.typed_kind(self.home)?, name)?, Origin::Predefined)))
            .or_else(|| self.symbols.schema_variable(self.home, name).filter(other).map(global))
    }

    pub(super) fn lookup(&mut self, name: &str) -> Option<(Binding, Origin)> {
        let found = self.peek(name)?;
        if let Origin::Global(id) = found.1 {
            self.use_global(id);
        }
        Some(found)
    }

    pub(super) fn use_global(&mut self, id: ChunkId) {
        if !matches!(self.symbols.binding(id), Binding::Scalar { slot: Slot::Constant(_), .. }) {
            self.uses(id);
        }
    }

    pub(super) fn uses(&mut self, id: ChunkId) {
        if !self.chunk.uses.contains(&id) {
            self.chunk.uses.push(id);
        }
    }

    pub(super) fn environment(&self) -> Environment {
        Environment { routine: self.id, scope: self.scope.clone(), top: self.mark() }
    }

    pub(super) fn undeclared(&mut self, name: &Ident) -> Reported {
        let text = name.text.as_str();
        let reported = self.error(name.span, "undeclared-name", format!("{text} is not declared"));
        let before = self.chunk.file.text.get(..name.span.start as usize).and_then(|text| text.strip_suffix('-'));
        let follows_hyphen = before.is_some_and(|text| text.ends_with(char::is_alphanumeric));
        let kind = self.module_kind();
        let predefined = if kind == Some(ModuleKind::Compute) { COMPUTE_NAMES } else { FILTER_NAMES };
        let locals = self.scope.locals.iter().map(|(declared, _)| declared.text.as_str());
        let mut visible = locals
            .chain(self.symbols.variable_names(self.home))
            .chain(predefined.iter().filter(|_| kind.is_some()).map(|known| known.0));
        let is_predefined = |kind| correlation_name(kind, text).is_some();
        let help = if let Some(other) = visible.find(|other| other.eq_ignore_ascii_case(text) && *other != text) {
            format!("names are case-sensitive: did you mean {other}?")
        } else if self.source_text(name.span).starts_with('"') {
            "double quotes make a name; text takes single quotes".to_owned()
        } else if follows_hyphen {
            "if the hyphen is part of a field's name, put the whole name in double quotes".to_owned()
        } else if kind.is_none() && (is_predefined(ModuleKind::Compute) || is_predefined(ModuleKind::Filter)) {
            format!("a routine outside a module cannot see {text}; pass it as a REFERENCE parameter")
        } else if is_predefined(ModuleKind::Filter) {
            format!("a Compute module calls it Input{text}")
        } else if is_predefined(ModuleKind::Compute) {
            "a Filter or Database module has Root, Body, LocalEnvironment and ExceptionList, and no output".to_owned()
        } else if let Some(advice) = self.symbols.advice_on_variable(text) {
            advice
        } else {
            return reported;
        };
        drop(visible);
        self.help(reported, help)
    }
}
