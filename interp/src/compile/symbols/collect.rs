//! Gathering what the files of a program declare, before any of it is compiled.

use esql_grammar::Span;
use esql_grammar::ast::{self, DataType, DeclaredType, Direction, Item, ModuleKind, StatementKind, Storage};
use foldhash::{HashMap, HashMapExt};

use super::{Definition, FileSymbols, Home, Meaning, Members, ModuleSymbols, Schema, Signature, Symbols, dotted};
use crate::Diagnostic;
use crate::bytecode::{Binding, ChunkId, FieldReg, Role, Slot};
use crate::compile::database::describe_external;
use crate::compile::literal::scalar_type;
use crate::compile::{CompileOptions, Source};

/// An error, with the chunk that it belongs to if there is one.
type Placed = (Option<ChunkId>, Diagnostic);

struct Collector<'s> {
    symbols: Symbols,
    definitions: Vec<Definition<'s>>,
    /// Each with the chunk that it spoils, if there is one.
    errors: Vec<Placed>,
}

impl Symbols {
    pub(in crate::compile) fn collect<'s>(
        sources: &[&'s Source],
        options: CompileOptions,
    ) -> (Self, Vec<Definition<'s>>, Vec<Placed>) {
        let symbols = Self { options, global_fields: FieldReg::CORRELATION_NAMES, ..Self::default() };
        let mut collector = Collector { symbols, definitions: Vec::new(), errors: Vec::new() };
        collector.schema_place(String::new());
        for source in sources {
            collector.file(source);
        }
        (collector.symbols, collector.definitions, collector.errors)
    }
}

impl<'s> Collector<'s> {
    fn file(&mut self, source: &'s Source) {
        let schema = source.schema_name();
        let path: Vec<_> = source.syntax.path.iter().map(|name| self.schema_place(dotted(&name.parts))).collect();
        let own_schema = self.schema_place(schema.clone());
        let shared_path = &mut self.symbols.schemas[own_schema].path;
        for place in &path {
            if !shared_path.contains(place) {
                shared_path.push(*place);
            }
        }
        self.symbols.files.push(FileSymbols {
            file: source.file.clone(),
            schema,
            own_schema,
            path,
            variables: HashMap::new(),
            typed: None,
        });
        let (home, first_module) =
            (Home { file: self.symbols.files.len() - 1, module: None }, self.symbols.modules.len());
        self.items(&source.syntax.items, home);
        if let Some(outer) =
            source.inside.as_ref().and_then(|name| self.schema(home).modules.get(&name.to_uppercase()).copied())
        {
            let outer = self.symbols.modules[outer].members.clone();
            for ModuleSymbols { members, .. } in &mut self.symbols.modules[first_module..] {
                members.routines = outer.routines.clone().into_iter().chain(members.routines.drain()).collect();
                members.variables = outer.variables.clone().into_iter().chain(members.variables.drain()).collect();
            }
        }
    }

    fn items(&mut self, items: &'s [Item], home: Home) {
        for item in items {
            match item {
                Item::Module(module) => self.module(module, home.file),
                Item::Routine(routine) => self.routine(routine, home),
                Item::Statement(ast::Statement { kind: StatementKind::Declare(declare), .. }) => {
                    declare.names.iter().for_each(|name| self.variable(name, declare, home));
                }
                Item::Statement(other) => {
                    self.error(home, other.span, "syntax", "this statement must be inside a routine".into())
                }
            }
        }
    }

    fn module(&mut self, module: &'s ast::Module, file: usize) {
        let (index, name) = (self.symbols.modules.len(), &module.name);
        let home = Home { file, module: Some(index) };
        if let Some(earlier) = self.schema(home).modules.insert(name.text.to_uppercase(), index) {
            let earlier = &self.symbols.modules[earlier];
            self.duplicate(home, name, earlier.file, earlier.span, earlier.main);
        }
        let (kind, members) = (module.kind, Members::default());
        self.symbols.modules.push(ModuleSymbols {
            name: name.text.clone(),
            kind,
            span: name.span,
            file,
            main: None,
            members,
        });
        self.items(&module.items, home);

        let main = self.symbols.modules[index].members.routines.get("MAIN").copied();
        let takes_nothing = main.map(|main| self.symbols.signature(main).parameters.is_empty());
        match takes_nothing {
            Some(true) => self.symbols.modules[index].main = main,
            Some(false) => self.error(
                home,
                name.span,
                "no-main",
                format!("Main of the module {} must have no parameters", name.text),
            ),
            None if kind == ModuleKind::DatabaseEvent => {}
            None => {
                self.error(home, name.span, "no-main", format!("the module {} has no function called Main", name.text))
            }
        }
    }

    fn routine(&mut self, routine: &'s ast::Routine, home: Home) {
        let directed = |parameter: &ast::Parameter| (parameter.direction.unwrap_or(Direction::In), parameter.clone());
        let parameters = routine.parameters.iter().map(directed).collect();
        let external = describe_external(routine);
        let signature = Signature { parameters, returns: routine.returns, result_sets: routine.result_sets, external };
        let id = self.symbols.add_entry(routine.name.clone(), home, Meaning::Routine(signature));
        self.definitions.push(Definition::Routine { id, routine });
        let earlier = *self.members(home).routines.entry(routine.name.text.to_uppercase()).or_insert(id);
        if earlier != id {
            self.duplicate(
                home,
                &routine.name,
                self.symbols.home(earlier).file,
                self.symbols.name(earlier).span,
                Some(earlier),
            );
        }
    }

    fn variable(&mut self, name: &ast::Ident, declare: &'s ast::Declare, home: Home) {
        let role = Role::of(declare.declared, declare.storage);
        let binding = match (declare.declared, scalar_type(declare.declared)) {
            (DeclaredType::Variable(DataType::Reference) | DeclaredType::Constant(DataType::Reference), _) => {
                Binding::Reference(self.symbols.new_global_field())
            }
            (_, None) => Binding::Tree { field: self.symbols.new_global_field(), role },
            (_, Some(data_type)) if declare.storage == Storage::Shared => {
                Binding::Scalar { slot: Slot::Field(self.symbols.new_global_field()), data_type, role }
            }
            (_, Some(data_type)) => {
                Binding::Scalar { slot: Slot::Operand(self.symbols.new_global_value()), data_type, role }
            }
        };
        if self.symbols.global_fields == FieldReg::LIMIT {
            self.error(
                home,
                name.span,
                "too-large",
                "the program has too many ROW, REFERENCE and SHARED variables".into(),
            );
        }
        let id = self.symbols.add_entry(name.clone(), home, Meaning::Variable(binding));
        self.definitions.push(Definition::Global { id, declare });
        self.members(home).variables.entry(name.text.clone()).or_insert(id);
        // Only constants can be told apart by file: a variable declared twice must still be one variable.
        if home.module.is_none() && role != Role::Variable {
            self.symbols.files[home.file].variables.entry(name.text.clone()).or_insert(id);
        }
    }

    fn schema(&mut self, home: Home) -> &mut Schema {
        &mut self.symbols.schemas[self.symbols.files[home.file].own_schema]
    }

    fn schema_place(&mut self, name: String) -> usize {
        let Symbols { schemas, schema_places, .. } = &mut self.symbols;
        *schema_places.entry(name).or_insert_with(|| {
            schemas.push(Schema::default());
            schemas.len() - 1
        })
    }

    fn members(&mut self, home: Home) -> &mut Members {
        match home.module {
            Some(module) => &mut self.symbols.modules[module].members,
            None => &mut self.schema(home).members,
        }
    }

    fn duplicate(&mut self, home: Home, name: &ast::Ident, file: usize, span: Span, earlier: Option<ChunkId>) {
        let other = self.symbols.file(file);
        let place = format!("{}:{}", other.name, other.line_and_column(span.start as usize).0);
        let message = format!("{} is already defined, at {place}", name.text);
        // Calls go to the earlier definition, so it is through that one that a module reaches the error.
        self.errors
            .push((earlier, Diagnostic::error(self.symbols.file(home.file), name.span, "duplicate-name", message)));
    }

    fn error(&mut self, home: Home, span: Span, code: &'static str, message: String) {
        self.errors.push((None, Diagnostic::error(self.symbols.file(home.file), span, code, message)));
    }
}
