//! Java: `LANGUAGE JAVA` routines, and the way to JMS clients.
//!
//! A process has one JVM, which is loaded by the first call. Each [`Java`] is a class loader in it: one for the
//! settings' class path, and below that one for each application's jars.

pub(crate) mod bridge;
mod class_path;
mod machine;
mod routine;
mod values;

use std::cell::Cell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use jni::Env;
use jni::objects::JObject;
use serde::Deserialize;

use self::bridge::{Fault, Kept, Outcome, call, call_static};
use self::class_path::Entry;
use crate::locked;
use crate::project::Project;
use crate::settings::{Secret, Settings};

/// `[java]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct JavaSettings {
    /// Jars, folders of classes, and `folder/*` for each jar in a folder.
    pub class_path: Vec<PathBuf>,
    /// Such as `-Xmx512m`.
    pub options: Vec<String>,
    /// The certificates that TLS trusts in place of Java's own, and the key that it offers.
    pub trust_store: Option<PathBuf>,
    pub trust_store_password: Option<Secret>,
    pub key_store: Option<PathBuf>,
    pub key_store_password: Option<Secret>,
}

/// A class path. Making one loads and reads nothing.
pub struct Java {
    settings: JavaSettings,
    folder: PathBuf,
    parent: Option<Arc<Self>>,
    entries: Vec<Entry>,
    loader: OnceLock<Loader>,
    loading: Mutex<()>,
    /// The methods that have been found, by EXTERNAL NAME.
    methods: RwLock<HashMap<String, Vec<Arc<routine::Bound>>>>,
}

struct Loader {
    object: Kept,
    number: u64,
    /// Holds the jars that came out of an archive.
    _unpacked: Vec<tempfile::TempPath>,
}

impl Java {
    pub fn new(settings: &Settings) -> Arc<Self> {
        let entries = settings.java.class_path.iter().map(|path| Entry::Path(settings.folder.join(path)));
        Self::with_entries(&settings.java, settings.folder.clone(), None, entries.collect())
    }

    /// This class path, and after it the jars in `projects`.
    pub fn with_projects(self: &Arc<Self>, projects: &[&Project]) -> Arc<Self> {
        self.child(class_path::jars_of(projects.iter().copied()))
    }

    /// The same for the projects that `paths` name, which are opened by the first call.
    pub fn with_sources(self: &Arc<Self>, paths: &[PathBuf]) -> Arc<Self> {
        self.child(vec![Entry::Sources(paths.to_vec())])
    }

    fn child(self: &Arc<Self>, entries: Vec<Entry>) -> Arc<Self> {
        if entries.is_empty() {
            return self.clone();
        }
        Self::with_entries(&self.settings, self.folder.clone(), Some(self.clone()), entries)
    }

    fn with_entries(settings: &JavaSettings, folder: PathBuf, parent: Option<Arc<Self>>, all: Vec<Entry>) -> Arc<Self> {
        let (loader, loading, methods) = Default::default();
        Arc::new(Self { settings: settings.clone(), folder, parent, entries: all, loader, loading, methods })
    }

    /// Runs `work` with this class path as the thread's own. The local references that it makes end with it.
    pub(crate) fn enter<T>(&self, work: impl FnOnce(&mut Env) -> Outcome<T>) -> Outcome<T> {
        thread_local!(static CONTEXT_LOADER: Cell<u64> = const { Cell::new(0) });
        machine::get(&self.settings, &self.folder)?.attach_current_thread(|env| {
            let outcome = self.loader(env).and_then(|loader| {
                if CONTEXT_LOADER.replace(loader.number) != loader.number {
                    let thread = call_static!(env, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;")?.l()?;
                    call!(env, &thread, "setContextClassLoader", "(Ljava/lang/ClassLoader;)V", &*loader.object)?;
                }
                work(env)
            });
            outcome.map_err(|fault| Fault::pending(env).unwrap_or(fault))
        })
    }

    /// `name` has dots. `None` if the class path lacks it.
    pub(crate) fn class<'l>(&self, env: &mut Env<'l>, name: &str) -> Outcome<Option<JObject<'l>>> {
        let (loader, name) = (self.loader(env)?, env.new_string(name)?);
        let found = call!(env, &*loader.object, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &name);
        Ok(bridge::unless(env, found, "ClassNotFoundException")?.map(|class| class.l()).transpose()?)
    }

    fn loader(&self, env: &mut Env) -> Outcome<&Loader> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        if let Some(loader) = self.loader.get() {
            return Ok(loader);
        }
        // Two loaders would give a class two sets of static fields.
        let _alone = locked(&self.loading);
        if let Some(loader) = self.loader.get() {
            return Ok(loader);
        }
        let parent = self.parent.as_ref().map(|parent| parent.loader(env)).transpose()?;
        let (object, _unpacked) = class_path::load(env, &self.entries, parent.map(|parent| &*parent.object))?;
        Ok(self.loader.get_or_init(|| Loader { object, number: COUNT.fetch_add(1, Ordering::Relaxed), _unpacked }))
    }
}
