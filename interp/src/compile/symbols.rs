//! What the files of a program declare, and how a name finds it: module, then schema, then PATH.
//!
//! Routines and global variables are numbered together, by the chunk that each compiles to.

mod prompt;

use std::collections::HashSet;
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{self, DataType, DeclaredType, Direction, Item, ModuleKind, StatementKind, Storage};
use esql_runtime::Value;
use esql_runtime::exception::SourceFile;
use foldhash::{HashMap, HashMapExt};

use super::literal::scalar_type;
use super::scope::{Binding, Role, Slot};
use super::{CompileOptions, Source};
use crate::Diagnostic;
use crate::bytecode::{ChunkId, FieldReg, Operand};

/// The place of the schema with no name.
const DEFAULT_SCHEMA: usize = 0;

#[derive(Default)]
pub(crate) struct Symbols {
    pub options: CompileOptions,
    files: Vec<FileSymbols>,
    schemas: Vec<Schema>,
    schema_places: HashMap<String, usize>,
    pub(super) modules: Vec<ModuleSymbols>,
    entries: Vec<Entry>,
    pub global_values: usize,
    /// The global field registers, with the correlation names.
    pub global_fields: usize,
}

/// Where a definition stands, which decides what its names mean.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    pub file: usize,
    pub module: Option<usize>,
}

struct FileSymbols {
    file: Arc<SourceFile>,
    schema: String,
    /// The places of its own schema and of those on its PATH.
    own_schema: usize,
    path: Vec<usize>,
    /// Files of one schema often each declare the same constant; each then sees its own.
    variables: HashMap<String, ChunkId>,
    /// For text typed at a prompt, the kind of module whose correlation names it sees outside any module.
    typed: Option<ModuleKind>,
}

#[derive(Default)]
struct Schema {
    members: Members,
    modules: HashMap<String, usize>,
    /// The PATH of any file serves its whole schema.
    path: Vec<usize>,
}

#[derive(Clone, Default)]
struct Members {
    /// By name in upper case.
    routines: HashMap<String, ChunkId>,
    variables: HashMap<String, ChunkId>,
}

pub(super) struct ModuleSymbols {
    pub name: String,
    pub kind: ModuleKind,
    pub span: Span,
    pub file: usize,
    pub main: Option<ChunkId>,
    members: Members,
}

struct Entry {
    name: ast::Ident,
    home: Home,
    meaning: Meaning,
}

enum Meaning {
    Routine(Signature),
    Variable(Binding),
}

#[derive(Clone)]
pub(super) struct Signature {
    pub parameters: Vec<(Direction, ast::Parameter)>,
    pub returns: Option<DataType>,
    pub result_sets: u32,
    pub external: Option<Arc<crate::ExternalRoutine>>,
}

/// The syntax of one entry.
pub(super) enum Definition<'s> {
    Routine {
        id: ChunkId,
        routine: &'s ast::Routine,
    },
    Global {
        id: ChunkId,
        declare: &'s ast::Declare,
    },
    /// A prompt, or a variable declared at one. It has no code.
    Prompt {
        id: ChunkId,
    },
}

impl Definition<'_> {
    pub fn id(&self) -> ChunkId {
        let (Self::Routine { id, .. } | Self::Global { id, .. } | Self::Prompt { id }) = self;
        *id
    }
}

/// An error, with the chunk that it belongs to if there is one.
type Placed = (Option<ChunkId>, Diagnostic);

struct Collector<'s> {
    symbols: Symbols,
    definitions: Vec<Definition<'s>>,
    /// Each with the chunk that it spoils, if there is one.
    errors: Vec<Placed>,
}

impl Symbols {
    pub(super) fn collect<'s>(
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

    pub(super) fn file(&self, file: usize) -> &Arc<SourceFile> {
        &self.files[file].file
    }

    pub(super) fn schema_name(&self, file: usize) -> &str {
        &self.files[file].schema
    }

    pub(super) fn home(&self, id: ChunkId) -> Home {
        self.entries[id.0 as usize].home
    }

    pub(super) fn homes(&self) -> impl Iterator<Item = (ChunkId, Home)> {
        self.entries.iter().zip(0..).map(|(entry, id)| (ChunkId(id), entry.home))
    }

    pub(super) fn name(&self, id: ChunkId) -> &ast::Ident {
        &self.entries[id.0 as usize].name
    }

    /// `schema.Module.Name`, which starts with a dot in the default schema, as in IBM's messages.
    pub(super) fn full_name(&self, id: ChunkId) -> Arc<str> {
        let Entry { name, home, .. } = &self.entries[id.0 as usize];
        let module = home.module.map(|module| self.modules[module].name.as_str());
        [Some(self.schema_name(home.file)), module, Some(&name.text)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(".")
            .into()
    }

    pub(super) fn signature(&self, id: ChunkId) -> &Signature {
        let Meaning::Routine(signature) = &self.entries[id.0 as usize].meaning else {
            unreachable!("it names a routine")
        };
        signature
    }

    pub(super) fn binding(&self, id: ChunkId) -> &Binding {
        let Meaning::Variable(binding) = &self.entries[id.0 as usize].meaning else {
            unreachable!("it names a variable")
        };
        binding
    }

    pub(super) fn make_constant(&mut self, id: ChunkId, value: Value) {
        if let Meaning::Variable(Binding::Scalar { slot, .. }) = &mut self.entries[id.0 as usize].meaning {
            *slot = Slot::Constant(value);
        }
    }

    pub(super) fn box_globals(&mut self, globals: &HashSet<ChunkId>) {
        for id in globals {
            let field = self.new_global_field();
            if let Meaning::Variable(Binding::Scalar { slot, .. }) = &mut self.entries[id.0 as usize].meaning {
                *slot = Slot::Field(field);
            }
        }
    }

    fn new_global_field(&mut self) -> FieldReg {
        self.global_fields += 1;
        FieldReg::global(self.global_fields - 1)
    }

    /// The schemas that an unqualified name is looked for in. The default schema is always among them.
    fn search_path(&self, home: Home) -> impl Iterator<Item = &Schema> {
        let file = &self.files[home.file];
        let shared_path = &self.schemas[file.own_schema].path;
        let places = std::iter::once(&file.own_schema).chain(&file.path).chain(shared_path).chain(&[DEFAULT_SCHEMA]);
        places.map(|&place| &self.schemas[place])
    }

    pub(super) fn module_variable(&self, home: Home, name: &str) -> Option<ChunkId> {
        self.modules[home.module?].members.variables.get(name).copied().filter(|_| !self.prompt_hides(home, name))
    }

    pub(super) fn schema_variable(&self, home: Home, name: &str) -> Option<ChunkId> {
        let own = self.files[home.file].variables.get(name);
        own.or_else(|| self.search_path(home).find_map(|schema| schema.members.variables.get(name))).copied()
    }

    pub(super) fn qualified_variable(&self, schema: &str, name: &str) -> Option<ChunkId> {
        self.schemas[*self.schema_places.get(schema)?].members.variables.get(name).copied()
    }

    /// What an unqualified call means: nothing, one routine, or the two that make it ambiguous.
    pub(super) fn routine(&self, home: Home, name: &str) -> Result<Option<ChunkId>, [ChunkId; 2]> {
        let name = name.to_uppercase();
        let file = &self.files[home.file];
        let in_schema = |&schema: &usize| self.schemas[schema].members.routines.get(&name).copied();
        let in_module = home.module.and_then(|module| self.modules[module].members.routines.get(&name).copied());
        if let Some(found) = in_module.or_else(|| in_schema(&file.own_schema)) {
            return Ok(Some(found));
        }
        let mut on_path = file.path.iter().filter_map(in_schema);
        match on_path.next() {
            Some(first) => on_path.find(|&other| other != first).map_or(Ok(Some(first)), |second| Err([first, second])),
            None => Ok(self.search_path(home).find_map(|schema| schema.members.routines.get(&name).copied())),
        }
    }

    pub(super) fn qualified_routine(&self, schema: &str, name: &str) -> Option<ChunkId> {
        self.schemas[*self.schema_places.get(schema)?].members.routines.get(&name.to_uppercase()).copied()
    }

    /// The schema-level definitions anywhere that have this name, for advice on a name that was not found.
    pub(super) fn schemas_defining(&self, name: &str) -> impl Iterator<Item = &str> {
        let fits = move |entry: &&Entry| entry.home.module.is_none() && entry.name.text.eq_ignore_ascii_case(name);
        self.entries.iter().filter(fits).map(|entry| self.schema_name(entry.home.file))
    }

    /// The global variables that `home` can see.
    pub(super) fn variable_names(&self, home: Home) -> impl Iterator<Item = &str> {
        let module = home.module.map(|module| &self.modules[module].members);
        let members = module.into_iter().chain(self.search_path(home).map(|schema| &schema.members));
        members.flat_map(|members| members.variables.keys().map(String::as_str))
    }
}

pub(super) fn dotted<'a>(parts: impl IntoIterator<Item = &'a ast::Ident>) -> String {
    parts.into_iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(".")
}

impl<'s> Collector<'s> {
    fn file(&mut self, source: &'s Source) {
        let schema = source.syntax.schema.as_ref().map(|name| dotted(&name.parts)).unwrap_or_default();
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
        let external = super::database::describe_external(routine);
        let signature = Signature { parameters, returns: routine.returns, result_sets: routine.result_sets, external };
        let id = self.add(&routine.name, home, Meaning::Routine(signature));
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
                self.symbols.global_values += 1;
                Binding::Scalar {
                    slot: Slot::Operand(Operand::global(self.symbols.global_values - 1)),
                    data_type,
                    role,
                }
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
        let id = self.add(name, home, Meaning::Variable(binding));
        self.definitions.push(Definition::Global { id, declare });
        self.members(home).variables.entry(name.text.clone()).or_insert(id);
        // Only constants can be told apart by file: a variable declared twice must still be one variable.
        if home.module.is_none() && role != Role::Variable {
            self.symbols.files[home.file].variables.entry(name.text.clone()).or_insert(id);
        }
    }

    fn add(&mut self, name: &ast::Ident, home: Home, meaning: Meaning) -> ChunkId {
        self.symbols.entries.push(Entry { name: name.clone(), home, meaning });
        ChunkId(self.symbols.entries.len() as u32 - 1)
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
