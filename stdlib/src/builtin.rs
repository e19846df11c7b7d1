//! The one declaration of a built-in function: its names, its manual entry and its typed implementation.
//!
//! Argument checks, the reference page, help in the shell and the tested examples all come from it.
//! Declarations are constants, so they cost nothing at start-up.

use std::marker::PhantomData;

use esql_runtime::{Bytes, Decimal, Exception, Result, Text, Type, Value};

use crate::functions::FAMILIES;
use crate::{Context, errors};

pub struct Builtin {
    /// The name, then its aliases. A name with a blank, such as `SUBSTRING FROM`, stands for keyword syntax.
    pub names: &'static [&'static str],
    pub syntax: &'static str,
    /// Markdown, with a blank before each line; `description` gives it without.
    pub doc: &'static str,
    /// An expression, and its value cast to CHARACTER (or `<NULL>`) where the time zone is UTC.
    pub examples: &'static [(&'static str, &'static str)],
    /// The result depends on the arguments alone, so a call on constants can be folded.
    pub pure: bool,
    pub min_args: usize,
    /// `usize::MAX` where there is no limit.
    pub max_args: usize,
    pub returns: Returns,
    /// Written without parentheses, as `CURRENT_DATE` is.
    pub bare: bool,
    /// The compiler implements this function, and `call` only fails.
    pub documentation_only: bool,
    pub call: fn(&mut Context, &[&Value]) -> Result<Value>,
}

/// The type of a result that is not NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Fixed(Type),
    FirstArgument,
    Unknown,
}

/// One section of the function reference.
pub struct Family {
    pub title: &'static str,
    pub builtins: &'static [Builtin],
}

/// Finds a function by any of its names, in any case.
pub fn lookup(name: &str) -> Option<&'static Builtin> {
    all().find(|builtin| builtin.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    FAMILIES.iter().flat_map(|family| family.builtins)
}

impl Builtin {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn description(&self) -> String {
        self.doc.lines().map(|line| line.trim_prefix(' ')).collect::<Vec<_>>().join("\n")
    }
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// Declares a file's functions, and `BUILTINS`, the list of them.
///
/// ```text
/// builtins! {
///     /// What it does.
///     names: ["ABS", "ABSVAL"],
///     syntax: "ABS(number)",
///     examples: ["ABS(-2)" => "2"],
///     returns: Returns::FirstArgument,   // default: from the Rust result type
///     pure: false,                       // default: true, unless the function takes the context
///     bare: true,                        // default: false
///     takes_null: true,                  // default: a NULL argument gives NULL, and the body does not run
///     fn abs[context](a: &Value, b: Option<i64>, more: Rest<i64>) -> Result<Value> { ... }
/// }
/// ```
///
/// The four settings and `[context]` are optional. Parameters implement `Parameter`, and results `Outcome`.
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])+
        names: [$name:literal $(, $alias:literal)*],
        syntax: $syntax:literal,
        examples: [$($example:literal => $expected:literal),* $(,)?],
        $(returns: $returns:expr,)?
        $(pure: $pure:literal,)?
        $(bare: $bare:literal,)?
        $(takes_null: $takes_null:literal,)?
        fn $function:ident $([$context:ident])? ($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block
    )*) => {
        $(
            #[inline]
            fn $function($($context: &mut $crate::Context,)? $($parameter: $type),*) -> $result $body
        )*

        pub(crate) const BUILTINS: &[$crate::Builtin] = &[$($crate::Builtin {
            names: &[$name $(, $alias)*],
            syntax: $syntax,
            doc: concat!($($doc, "\n"),+),
            examples: &[$(($example, $expected)),*],
            pure: [$($pure,)? $(stringify!($context).is_empty(),)? true][0],
            min_args: 0 $(+ <$type as $crate::builtin::Parameter>::MIN)*,
            max_args: 0usize $(.saturating_add(<$type as $crate::builtin::Parameter>::MAX))*,
            returns: [$($returns,)? <$result as $crate::builtin::Outcome>::RETURNS][0],
            bare: [$($bare,)? false][0],
            documentation_only: false,
            call: |_context, values| {
                if ![$($takes_null,)? false][0] && values.iter().any(|value| value.is_null()) {
                    return Ok(esql_runtime::Value::Null);
                }
                let arguments = &mut $crate::builtin::Arguments { function: $name, values, next: 0 };
                $(let $context = _context;)?
                $(let $parameter = <$type as $crate::builtin::Parameter>::take(arguments)?;)*
                arguments.finish()?;
                $crate::builtin::Outcome::into_result($function($($context,)? $($parameter),*))
            },
        }),*];
    };
}
pub(crate) use builtins;

/// The arguments of one call, which its parameters take in turn.
#[derive(Clone)]
pub(crate) struct Arguments<'a> {
    pub function: &'static str,
    pub values: &'a [&'a Value],
    pub next: usize,
}

impl Arguments<'_> {
    #[inline]
    fn is_empty(&self) -> bool {
        self.next >= self.values.len()
    }

    #[inline]
    pub fn finish(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.wrong_count()) }
    }

    #[cold]
    fn wrong_count(&self) -> Box<Exception> {
        errors::wrong_argument_count(self.function, self.values.len())
    }
}

/// A Rust type that one ESQL argument converts to.
pub(crate) trait Argument<'a>: Sized {
    /// Completes "argument 2 must be ...".
    const EXPECTED: &'static str;

    fn from_value(value: &'a Value) -> Option<Self>;
}

macro_rules! arguments {
    ($($type:ty, $expected:literal, $($pattern:pat => $converted:expr),+;)*) => {$(
        impl<'a> Argument<'a> for $type {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn from_value(value: &'a Value) -> Option<Self> {
                match value {
                    $($pattern => Some($converted),)+
                    _ => None,
                }
            }
        }
    )*};
}

arguments! {
    i64, "an INTEGER", Value::Integer(n) => *n;
    f64, "a number", Value::Float(x) => *x, Value::Integer(n) => *n as f64, Value::Decimal(d) => d.to_f64();
    &'a Text, "CHARACTER", Value::Character(text) => text;
    &'a str, "CHARACTER", Value::Character(text) => text.as_str();
    &'a Bytes, "a BLOB", Value::Blob(bytes) => bytes;
}

impl<'a> Argument<'a> for &'a Value {
    const EXPECTED: &'static str = "a value";

    #[inline]
    fn from_value(value: &'a Value) -> Option<Self> {
        Some(value)
    }
}

/// A required `Argument`, an `Option` of one, or the `Rest`.
pub(crate) trait Parameter<'a>: Sized {
    const MIN: usize;
    const MAX: usize;

    fn take(arguments: &mut Arguments<'a>) -> Result<Self>;
}

impl<'a, T: Argument<'a>> Parameter<'a> for T {
    const MIN: usize = 1;
    const MAX: usize = 1;

    #[inline]
    fn take(arguments: &mut Arguments<'a>) -> Result<Self> {
        let value = *arguments.values.get(arguments.next).ok_or_else(|| arguments.wrong_count())?;
        arguments.next += 1;
        T::from_value(value)
            .ok_or_else(|| errors::wrong_argument(arguments.function, arguments.next, T::EXPECTED, value))
    }
}

impl<'a, T: Argument<'a>> Parameter<'a> for Option<T> {
    const MIN: usize = 0;
    const MAX: usize = 1;

    #[inline]
    fn take(arguments: &mut Arguments<'a>) -> Result<Self> {
        if arguments.is_empty() { Ok(None) } else { T::take(arguments).map(Some) }
    }
}

/// Any number of last arguments, as an iterator. Their types have been checked.
pub(crate) struct Rest<'a, T>(std::slice::Iter<'a, &'a Value>, PhantomData<T>);

impl<'a, T: Argument<'a>> Parameter<'a> for Rest<'a, T> {
    const MIN: usize = 0;
    const MAX: usize = usize::MAX;

    fn take(arguments: &mut Arguments<'a>) -> Result<Self> {
        let rest = Self(arguments.values[arguments.next..].iter(), PhantomData);
        while !arguments.is_empty() {
            T::take(arguments)?;
        }
        Ok(rest)
    }
}

impl<'a, T: Argument<'a>> Iterator for Rest<'a, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        T::from_value(self.0.next()?)
    }
}

/// A Rust type that a function returns.
pub(crate) trait Outcome {
    const RETURNS: Returns;

    fn into_result(self) -> Result<Value>;
}

macro_rules! outcomes {
    ($($type:ty => $returns:expr),* $(,)?) => {$(
        impl Outcome for $type {
            const RETURNS: Returns = $returns;

            #[inline]
            fn into_result(self) -> Result<Value> {
                Ok(self.into())
            }
        }
    )*};
}

outcomes! {
    Value => Returns::Unknown,
    bool => Returns::Fixed(Type::Boolean),
    i64 => Returns::Fixed(Type::Integer),
    f64 => Returns::Fixed(Type::Float),
    Decimal => Returns::Fixed(Type::Decimal),
    Text => Returns::Fixed(Type::Character),
    String => Returns::Fixed(Type::Character),
    Vec<u8> => Returns::Fixed(Type::Blob),
}

impl<T: Outcome> Outcome for Result<T> {
    const RETURNS: Returns = T::RETURNS;

    #[inline]
    fn into_result(self) -> Result<Value> {
        self?.into_result()
    }
}
