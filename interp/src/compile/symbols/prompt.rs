//! The names that a prompt adds to a program.
//!
//! A prompt is one more file, whose variables are global ones that only typed text can see.

use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{Ident, ModuleKind};
use esql_runtime::exception::SourceFile;

use super::{DEFAULT_SCHEMA, FileSymbols, Home, Meaning, Symbols};
use crate::bytecode::{Binding, ChunkId, Slot};

impl Symbols {
    /// Gives the entry that lines are compiled as. `typed` are the files that were typed, which get every schema on
    /// their PATH. With a `module`, lines also see what is private to it.
    pub(in crate::compile) fn add_prompt(
        &mut self,
        file: &Arc<SourceFile>,
        kind: ModuleKind,
        module: Option<usize>,
        typed: impl Iterator<Item = usize>,
    ) -> ChunkId {
        let (schema, own_schema, path) = module.map_or((String::new(), DEFAULT_SCHEMA, Vec::new()), |module| {
            let file = &self.files[self.modules[module].file];
            (file.schema.clone(), file.own_schema, file.path.clone())
        });
        self.files.push(FileSymbols {
            file: file.clone(),
            schema,
            own_schema,
            path,
            variables: Default::default(),
            typed: None,
        });
        let home = Home { file: self.files.len() - 1, module };
        let mut schemas: Vec<_> = self.schema_places.iter().collect();
        schemas.sort();
        let schemas: Vec<_> = schemas.into_iter().map(|(_, &place)| place).collect();
        for file in typed.chain([home.file]) {
            let file = &mut self.files[file];
            file.typed = Some(kind);
            if file.path.is_empty() {
                file.path.clone_from(&schemas);
            }
        }
        let signature = super::Signature { parameters: Vec::new(), returns: None, result_sets: 0, external: None };
        self.add_entry(unplaced(""), home, Meaning::Routine(signature))
    }

    /// Declares a variable of the same form as `like`, with a place of its own. It hides any of the same name.
    pub(in crate::compile) fn add_prompt_variable(&mut self, prompt: ChunkId, name: &str, like: &Binding) -> ChunkId {
        let mut binding = like.clone();
        match &mut binding {
            Binding::Scalar { slot: Slot::Operand(operand), .. } => *operand = self.new_global_value(),
            Binding::Scalar { slot: Slot::Field(field), .. }
            | Binding::Reference(field)
            | Binding::Tree { field, .. } => {
                *field = self.new_global_field();
            }
            Binding::Scalar { slot: Slot::Constant(_), .. } | Binding::UnderRoot(_) => {}
        }
        let id = self.add_entry(unplaced(name), self.home(prompt), Meaning::Variable(binding));
        for file in self.files.iter_mut().filter(|file| file.typed.is_some()) {
            file.variables.insert(name.to_owned(), id);
        }
        id
    }

    pub(in crate::compile) fn typed_kind(&self, home: Home) -> Option<ModuleKind> {
        self.files[home.file].typed
    }

    /// A variable declared at the prompt hides one of the module that the prompt is in.
    pub(super) fn prompt_hides(&self, home: Home, name: &str) -> bool {
        let file = &self.files[home.file];
        file.typed.is_some() && home.file + 1 == self.files.len() && file.variables.contains_key(name)
    }
}

fn unplaced(name: &str) -> Ident {
    Ident { text: name.to_owned(), span: Span::default() }
}
