//! The message models of an application: its schema files, and what has been compiled from them.
//!
//! Threads share one [`Models`]. No file is read until a message needs it, and nothing is compiled twice.

use std::any::{Any, TypeId};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;

use crate::domain::{Domain, DomainId, XmlValidator};
use crate::{Exception, Result, Text};

/// Where an application's schemas are. A path need not be on disk: it may lie in an archive.
pub trait SchemaFiles: Send + Sync {
    /// The `.xsd` files of a message set, the nearest first. `{Name}` is a shared library; anything else stands for
    /// the application and its libraries.
    fn list(&self, set: &str) -> Result<Vec<PathBuf>>;

    /// The file that a `schemaLocation` in `from` names. Never a place on a network.
    fn locate(&self, from: &Path, location: &str) -> Option<PathBuf>;

    fn read(&self, file: &Path) -> io::Result<Vec<u8>>;
}

type Compiled = Arc<OnceLock<Result<Arc<dyn Any + Send + Sync>>>>;

pub struct Models {
    files: Box<dyn SchemaFiles>,
    dfdl: Option<&'static dyn Domain>,
    validator: Option<&'static dyn XmlValidator>,
    compiled: RwLock<HashMap<(TypeId, [Text; 2]), Compiled>>,
}

/// Names come from messages too, so failures must not be kept without end.
const MOST_KEPT_WITH_FAILURES: usize = 4096;

impl Models {
    /// `dfdl` is the parser of that domain, which lies above this crate.
    pub fn new(files: Box<dyn SchemaFiles>, dfdl: Option<&'static dyn Domain>) -> Arc<Self> {
        Arc::new(Self { files, dfdl, validator: None, compiled: RwLock::default() })
    }

    /// As `new`, with the checker of XML schemas, which also lies above this crate.
    pub fn validating(
        files: Box<dyn SchemaFiles>,
        dfdl: Option<&'static dyn Domain>,
        validator: &'static dyn XmlValidator,
    ) -> Arc<Self> {
        Arc::new(Self { files, dfdl, validator: Some(validator), compiled: RwLock::default() })
    }

    /// Those of a program that has no schemas.
    pub fn none() -> Arc<Self> {
        static NONE: LazyLock<Arc<Models>> = LazyLock::new(|| Models::new(Box::new(NoFiles), None));
        NONE.clone()
    }

    pub fn files(&self) -> &dyn SchemaFiles {
        &*self.files
    }

    pub(crate) fn dfdl(&self) -> Result<&'static dyn Domain> {
        self.dfdl.ok_or_else(|| {
            let text = format!("the {} domain needs a schema, and none has been given", DomainId::DFDL.name());
            Exception::parser(5801, text)
        })
    }

    pub(crate) fn validator(&self) -> Result<&'static dyn XmlValidator> {
        self.validator.ok_or_else(|| Exception::parser(5027, "there is no XML schema to validate against"))
    }

    /// The `T` of a message set and a name, which `compile` makes the first time. Other threads wait for it.
    pub fn compiled<T: Any + Send + Sync>(
        &self,
        set: &Text,
        name: &Text,
        compile: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let key = (TypeId::of::<T>(), [set.detached(), name.detached()]);
        let known = self.compiled.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let cell = known.unwrap_or_else(|| {
            let mut compiled = self.compiled.write().unwrap_or_else(PoisonError::into_inner);
            if compiled.len().is_multiple_of(MOST_KEPT_WITH_FAILURES) {
                compiled.retain(|_, cell| !matches!(cell.get(), Some(Err(_))));
            }
            compiled.entry(key).or_default().clone()
        });
        let outcome = cell.get_or_init(|| compile().map(|model| Arc::new(model) as _)).clone()?;
        Ok(outcome.downcast().expect("the type is part of the key"))
    }
}

impl std::fmt::Debug for Models {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Models").finish_non_exhaustive()
    }
}

struct NoFiles;

impl SchemaFiles for NoFiles {
    fn list(&self, _: &str) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    fn locate(&self, _: &Path, _: &str) -> Option<PathBuf> {
        None
    }

    fn read(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}
