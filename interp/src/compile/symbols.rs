//! What the files of a program declare, and how a name finds it: module, then schema, then PATH.
//!
//! Routines and global variables are numbered together, by the chunk that each compiles to.

mod collect;
mod prompt;

use std::collections::HashSet;
use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{self, DataType, Direction, ModuleKind};
use esql_runtime::Value;
use esql_runtime::exception::SourceFile;
use foldhash::HashMap;

use super::CompileOptions;
use crate::bytecode::{Binding, ChunkId, FieldReg, Operand, Slot};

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

impl Symbols {
    pub(super) fn file(&self, file: usize) -> &Arc<SourceFile> {
        &self.files[file].file
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.files.iter().map(|file| &file.file)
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

    /// EVAL can name anything but the inside of another module.
    pub(crate) fn visible_to_eval(&self, module: Option<usize>) -> impl Iterator<Item = ChunkId> {
        self.homes().filter(move |(_, home)| home.module.is_none() || home.module == module).map(|(id, _)| id)
    }

    pub(crate) fn is_variable(&self, id: ChunkId) -> bool {
        matches!(self.entries[id.0 as usize].meaning, Meaning::Variable(_))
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

    fn add_entry(&mut self, name: ast::Ident, home: Home, meaning: Meaning) -> ChunkId {
        self.entries.push(Entry { name, home, meaning });
        ChunkId(self.entries.len() as u32 - 1)
    }

    fn new_global_value(&mut self) -> Operand {
        self.global_values += 1;
        Operand::global(self.global_values - 1)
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

    /// For a routine that was not found, the advice to put a schema that has it on the PATH.
    pub(super) fn advice_on_routine(&self, name: &str) -> Option<String> {
        let name = name.to_uppercase();
        self.path_advice(|members| members.routines.contains_key(&name))
    }

    pub(super) fn advice_on_variable(&self, name: &str) -> Option<String> {
        self.path_advice(|members| members.variables.contains_key(name))
    }

    fn path_advice(&self, has_it: impl Fn(&Members) -> bool) -> Option<String> {
        let mut named = self.files.iter().filter(|file| file.own_schema != DEFAULT_SCHEMA);
        let schema = &named.find(|file| has_it(&self.schemas[file.own_schema].members))?.schema;
        Some(format!("the schema {schema} has one: add `PATH {schema};` at the top of this file"))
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
