//! Short calls into Java, and what they throw.
//!
//! JNI does not check the class of an argument, so an object from outside is tested before it is passed on.

use std::fmt;

use jni::Env;
use jni::objects::{JByteArray, JObject, JObjectArray, JString};
use jni::refs::Global;
use jni::signature::RuntimeMethodSignature;
use jni::strings::JNIString;

/// How many causes of a Java exception are told.
const MAX_CAUSES: usize = 8;

/// An object that outlasts the call which gave it.
pub type Kept = Global<JObject<'static>>;
pub type Outcome<T> = Result<T, Fault>;

#[derive(Clone, Debug)]
pub struct Fault {
    pub text: String,
    /// The class of what Java threw, and then its superclasses. Empty for a fault of ours.
    pub classes: Vec<String>,
}

/// A method's name and signature, as JNI wants them.
pub struct Method {
    pub name: JNIString,
    /// With `javax/jms`, and with `jakarta/jms` in its place.
    pub signatures: [RuntimeMethodSignature; 2],
}

impl Method {
    pub fn new(name: &str, signature: &str) -> Self {
        let both = [signature.to_owned(), signature.replace("javax/jms/", "jakarta/jms/")];
        let parse = |text| RuntimeMethodSignature::from_str(text).expect("each signature is a literal");
        Self { name: JNIString::new(name), signatures: both.map(parse) }
    }
}

macro_rules! method {
    ($name:literal, $signature:literal) => {{
        use $crate::java::bridge::Method;
        static METHOD: std::sync::LazyLock<Method> = std::sync::LazyLock::new(|| Method::new($name, $signature));
        &*METHOD
    }};
}

/// `call!(env, object, name, signature, arguments...)`. With `api;` in front, the signature is of that JMS package.
macro_rules! call {
    ($env:expr, $($rest:tt)*) => { $crate::java::bridge::call!(0; $env, $($rest)*) };
    ($api:expr; $env:expr, $object:expr, $name:literal, $signature:literal $(, $argument:expr)*) => {{
        let method = $crate::java::bridge::method!($name, $signature);
        let signature = method.signatures[$api as usize].method_signature();
        $env.call_method($object, &method.name, signature, &[$(jni::JValue::from($argument)),*])
    }};
}

macro_rules! call_static {
    ($env:expr, $class:literal, $name:literal, $signature:literal $(, $argument:expr)*) => {{
        let (method, class) = ($crate::java::bridge::method!($name, $signature), jni::strings::JNIString::new($class));
        let signature = method.signatures[0].method_signature();
        $env.call_static_method(&*class, &method.name, signature, &[$(jni::JValue::from($argument)),*])
    }};
}

macro_rules! construct {
    ($env:expr, $class:literal, $signature:literal $(, $argument:expr)*) => {{
        let class = $crate::java::bridge::method!($class, $signature);
        $env.new_object(&*class.name, class.signatures[0].method_signature(), &[$(jni::JValue::from($argument)),*])
    }};
}

/// The result of a method that gives a String, which may be null.
macro_rules! text_from {
    ($env:expr, $object:expr, $name:literal) => {{
        let string = $crate::java::bridge::call!($env, $object, $name, "()Ljava/lang/String;")?.l()?;
        $crate::java::bridge::text($env, string)?
    }};
}

pub(crate) use {call, call_static, construct, method, text_from};

pub fn text(env: &mut Env, string: JObject) -> Outcome<Option<String>> {
    if string.is_null() {
        return Ok(None);
    }
    let string = env.cast_local::<JString>(string)?;
    let text = string.try_to_string(env)?;
    env.delete_local_ref(string);
    Ok(Some(text))
}

pub fn bytes(env: &mut Env, array: JObject) -> Outcome<Vec<u8>> {
    Ok(env.convert_byte_array(env.cast_local::<JByteArray>(array)?)?)
}

pub fn elements<'l>(env: &mut Env<'l>, array: JObject) -> Outcome<Vec<JObject<'l>>> {
    let array = env.cast_local::<JObjectArray>(array)?;
    (0..array.len(env)?).map(|place| Ok(array.get_element(env, place)?)).collect()
}

/// The next of an Enumeration.
pub fn next<'l>(env: &mut Env<'l>, enumeration: &JObject) -> Outcome<Option<JObject<'l>>> {
    if !call!(env, enumeration, "hasMoreElements", "()Z")?.z()? {
        return Ok(None);
    }
    Ok(Some(call!(env, enumeration, "nextElement", "()Ljava/lang/Object;")?.l()?).filter(|next| !next.is_null()))
}

pub fn is_instance(env: &mut Env, object: &JObject, class: &JObject) -> Outcome<bool> {
    Ok(call!(env, class, "isInstance", "(Ljava/lang/Object;)Z", object)?.z()?)
}

pub fn class_name(env: &mut Env, object: &JObject) -> Outcome<String> {
    let class = env.get_object_class(object)?;
    Ok(text_from!(env, &class, "getName").unwrap_or_default())
}

/// Gives `None` where a call threw an exception of that simple name.
pub fn unless<T>(env: &mut Env, outcome: jni::errors::Result<T>, exception: &str) -> Outcome<Option<T>> {
    match outcome.map_err(|error| Fault::pending(env).unwrap_or_else(|| error.into())) {
        Err(fault) if fault.is(exception) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Fault {
    /// Takes the exception that Java has thrown on this thread, if there is one.
    #[cold]
    pub fn pending(env: &mut Env) -> Option<Self> {
        let thrown = env.exception_occurred()?;
        env.exception_clear();
        Some(Self::describe(env, thrown.into()).unwrap_or_else(|_| {
            env.exception_clear();
            "Java threw an exception that cannot be described".to_owned().into()
        }))
    }

    fn describe<'l>(env: &mut Env<'l>, mut thrown: JObject<'l>) -> Outcome<Self> {
        if class_name(env, &thrown)? == "java.lang.reflect.InvocationTargetException" {
            thrown = call!(env, &thrown, "getCause", "()Ljava/lang/Throwable;")?.l()?;
        }
        let (mut classes, mut class) = (Vec::new(), Some(env.get_object_class(&thrown)?));
        while let Some(current) = class {
            classes.extend(text_from!(env, &current, "getName"));
            class = env.get_superclass(&current)?;
        }
        let mut causes: Vec<String> = Vec::new();
        for _ in 0..MAX_CAUSES {
            let said = text_from!(env, &thrown, "toString");
            causes.extend(said.filter(|said| causes.iter().all(|earlier| !earlier.contains(said))));
            thrown = call!(env, &thrown, "getCause", "()Ljava/lang/Throwable;")?.l()?;
            if thrown.is_null() {
                break;
            }
        }
        Ok(Self { text: causes.join("; caused by "), classes })
    }

    /// Whether Java threw a class of this simple name, or a subclass.
    pub fn is(&self, name: &str) -> bool {
        self.classes.iter().any(|class| class.rsplit('.').next() == Some(name))
    }
}

impl From<String> for Fault {
    fn from(text: String) -> Self {
        Self { text, classes: Vec::new() }
    }
}

impl From<jni::errors::Error> for Fault {
    fn from(error: jni::errors::Error) -> Self {
        error.to_string().into()
    }
}

impl From<Box<esql_runtime::Exception>> for Fault {
    fn from(exception: Box<esql_runtime::Exception>) -> Self {
        exception.root_cause().text.clone().into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
