//! From the entries of a class path to a class loader.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jni::Env;
use jni::objects::JObject;
use jni::strings::JNIString;
use tempfile::TempPath;

use super::bridge::{Kept, Outcome, call, call_static, construct};
use crate::project::{Project, Workspace};
use crate::sources::{about, has_extension};

pub enum Entry {
    Path(PathBuf),
    /// A jar from inside an archive.
    Bytes(Vec<u8>),
    /// The jars of the projects that these paths name.
    Sources(Vec<PathBuf>),
}

pub fn jars_of<'a>(projects: impl Iterator<Item = &'a Project>) -> Vec<Entry> {
    let jars = projects.flat_map(Project::files).filter(|file| file.has_extension("jar"));
    jars.filter_map(|jar| match jar.on_disk() {
        Some(path) => Some(Entry::Path(path.into())),
        None => jar.bytes().ok().map(|bytes| Entry::Bytes(bytes.into())),
    })
    .collect()
}

/// Also gives the files that must last as long as the loader.
pub fn load(env: &mut Env, entries: &[Entry], parent: Option<&JObject>) -> Outcome<(Kept, Vec<TempPath>)> {
    let (mut paths, mut unpacked) = (Vec::new(), Vec::new());
    expand(entries, &mut paths, &mut unpacked).map_err(|error| format!("the Java class path is faulty: {error}"))?;
    let urls = env.new_object_array(paths.len() as i32, &*JNIString::new("java/net/URL"), JObject::null())?;
    for (place, path) in paths.iter().enumerate() {
        let path = env.new_string(path.to_string_lossy())?;
        let file = construct!(env, "java/io/File", "(Ljava/lang/String;)V", &path)?;
        let uri = call!(env, &file, "toURI", "()Ljava/net/URI;")?.l()?;
        let url = call!(env, &uri, "toURL", "()Ljava/net/URL;")?.l()?;
        urls.set_element(env, place, url)?;
    }
    let system =
        call_static!(env, "java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;")?.l()?;
    let parent = parent.unwrap_or(&system);
    let loader =
        construct!(env, "java/net/URLClassLoader", "([Ljava/net/URL;Ljava/lang/ClassLoader;)V", &urls, parent)?;
    Ok((env.new_global_ref(loader)?, unpacked))
}

/// Java passes over an entry that is missing. Here that is an error.
fn expand(entries: &[Entry], paths: &mut Vec<PathBuf>, unpacked: &mut Vec<TempPath>) -> io::Result<()> {
    for entry in entries {
        match entry {
            Entry::Path(path) if path.ends_with("*") => {
                let folder = path.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
                let files = folder.read_dir().and_then(|all| all.map(|file| Ok(file?.path())).collect());
                let mut files: Vec<_> = files.map_err(|error| about(folder, error))?;
                files.sort();
                paths.extend(files.into_iter().filter(|file| has_extension(file, "jar")));
            }
            Entry::Path(path) => paths.push(path.metadata().map(|_| path.clone()).map_err(|it| about(path, it))?),
            Entry::Bytes(bytes) => {
                let mut file = tempfile::Builder::new().suffix(".jar").tempfile()?;
                file.write_all(bytes)?;
                paths.push(file.path().into());
                unpacked.push(file.into_temp_path());
            }
            Entry::Sources(sources) => expand(&jars_of(Workspace::open(sources)?.projects().iter()), paths, unpacked)?,
        }
    }
    Ok(())
}
