//! Starting the one JVM of a process, which takes the options of whoever first needs it.

use std::path::Path;
use std::sync::OnceLock;

use jni::signature::RuntimeFieldSignature;
use jni::strings::JNIString;
use jni::{InitArgsBuilder, JavaVM};

use super::JavaSettings;
use super::bridge::{Outcome, call_static};

/// The signals stay ours, standard output is kept for results, and no file is left behind.
const OPTIONS: [&str; 3] = ["-Xrs", "-XX:+DisplayVMOutputToStderr", "-XX:-UsePerfData"];

/// A failure is kept, as a JVM cannot be created twice.
pub fn get(settings: &JavaSettings, folder: &Path) -> Outcome<&'static JavaVM> {
    static MACHINE: OnceLock<Outcome<JavaVM>> = OnceLock::new();
    MACHINE.get_or_init(|| start(settings, folder)).as_ref().map_err(Clone::clone)
}

fn start(settings: &JavaSettings, folder: &Path) -> Outcome<JavaVM> {
    let mut options: Vec<_> = OPTIONS.map(String::from).into();
    let stores = [
        ("trustStore", &settings.trust_store, &settings.trust_store_password),
        ("keyStore", &settings.key_store, &settings.key_store_password),
    ];
    for (name, file, password) in stores {
        if let Some(file) = file.as_ref().map(|file| folder.join(file)) {
            // Java would fall back on its own certificates.
            file.metadata().map_err(|error| format!("cannot read {}: {error}", file.display()))?;
            options.push(format!("-Djavax.net.ssl.{name}={}", file.display()));
        }
        if let Some(password) = password {
            options.push(format!("-Djavax.net.ssl.{name}Password={}", password.reveal(folder)?));
        }
    }
    let builder = options.iter().chain(&settings.options).fold(InitArgsBuilder::new(), |all, it| all.option(&**it));
    let arguments = builder.build().map_err(|_| "an option in [java] cannot be given to a JVM".to_owned())?;
    let machine = JavaVM::new(arguments).map_err(|error| match error {
        jni::errors::StartJvmError::Create(_) => "the JVM did not start; see the options in [java]".to_owned(),
        _ => "no Java was found: install a Java runtime, such as the package default-jre-headless, and put java on \
              the PATH or set JAVA_HOME"
            .to_owned(),
    })?;
    machine.attach_current_thread(|env| -> Outcome<()> {
        let stream = RuntimeFieldSignature::from_str("Ljava/io/PrintStream;")?;
        let system = JNIString::new("java/lang/System");
        let errors = env.get_static_field(&*system, JNIString::new("err"), stream.field_signature())?.l()?;
        call_static!(env, "java/lang/System", "setOut", "(Ljava/io/PrintStream;)V", &errors)?;
        Ok(())
    })?;
    Ok(machine)
}
