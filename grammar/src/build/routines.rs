//! Files and routines.

use super::Builder;
use crate::ast::*;

pub enum RoutineClause {
    /// With whether it is NOT NULL.
    Returns(DataType, bool),
    Language(Ident),
    ResultSets(u32),
}

const EXTERNAL_OPTIONS: &[&str] = &["CLASSLOADER", "ASSEMBLY", "APPDOMAIN", "VERSION", "CULTURE", "PUBLICKEYTOKEN"];

impl Builder<'_> {
    pub fn file(
        &mut self,
        schema: Option<DottedName>,
        before: Vec<Item>,
        (path, span): (Vec<DottedName>, Span),
        items: Vec<Item>,
    ) -> File {
        if !before.is_empty() {
            self.fail(span, "PATH must come before every declaration, routine and module");
        }
        File { schema, path, items }
    }

    /// A routine whose body is still to come.
    pub fn routine(
        &mut self,
        kind: RoutineKind,
        name: Ident,
        parameters: Vec<Parameter>,
        clauses: Vec<(RoutineClause, Span)>,
        span: Span,
    ) -> Routine {
        let (mut returns, mut language, mut result_sets) = (None, None, None);
        for (clause, span) in clauses {
            let is_repeated = match clause {
                RoutineClause::Returns(data_type, not_null) => returns.replace((data_type, not_null)).is_some(),
                RoutineClause::Language(word) => language.replace(self.language(&word)).is_some(),
                RoutineClause::ResultSets(count) => result_sets.replace(count).is_some(),
            };
            if is_repeated {
                self.fail(span, "this clause is given more than once");
            }
        }
        Routine {
            kind,
            name,
            parameters,
            returns: returns.map(|(data_type, _)| data_type),
            returns_not_null: returns.is_some_and(|(_, not_null)| not_null),
            language: language.unwrap_or(Language::Esql),
            result_sets: result_sets.unwrap_or(0),
            body: RoutineBody::External { name: Ident { text: String::new(), span }, options: Vec::new() },
            span,
        }
    }

    fn language(&mut self, word: &Ident) -> Language {
        match self.one_of(word, "a language for routines", &["ESQL", "DATABASE", "JAVA", "NET", "CLR"]) {
            "ESQL" => Language::Esql,
            "DATABASE" => Language::Database,
            "JAVA" => Language::Java,
            _ => Language::DotNet,
        }
    }

    pub fn routine_body(&mut self, head: Routine, body: RoutineBody, end: u32) -> Routine {
        if head.language != Language::Esql && matches!(body, RoutineBody::Statement(_)) {
            self.fail(head.name.span, "a routine in another language needs EXTERNAL NAME in place of a body");
        }
        Routine { body, span: Span::new(head.span.start, end), ..head }
    }

    pub fn external(&mut self, name: Ident, options: Vec<(Ident, Ident)>) -> RoutineBody {
        let mut known = |word| self.one_of(&word, "an option of an external routine", EXTERNAL_OPTIONS);
        RoutineBody::External { name, options: options.into_iter().map(|(word, value)| (known(word), value)).collect() }
    }

    pub fn joined(&self, name: DottedName) -> Ident {
        Ident { text: name.parts.iter().map(|part| &*part.text).collect::<Vec<_>>().join("."), span: name.span }
    }

    pub fn module(&mut self, (kind, name): (ModuleKind, Ident), items: Vec<Item>, span: Span) -> Module {
        for item in &items {
            if let Item::Module(inner) = item {
                self.fail(inner.name.span, "a module cannot be inside another");
            }
        }
        // Dropping inner modules bounds the depth of the tree.
        let items = items.into_iter().filter(|item| !matches!(item, Item::Module(_))).collect();
        Module { kind, name, items, span }
    }
}
