//! Runs IBM Integration Bus and App Connect Enterprise ESQL inside a Rust program.
//!
//! Compile a [`Module`] once, give each thread a [`Runner`], and run it on any number of messages.
//!
//! ```
//! use esql::{Domain, Module};
//!
//! let source = "
//!     CREATE COMPUTE MODULE Greet
//!         DECLARE greeting EXTERNAL CHARACTER;
//!         CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
//!             SET OutputRoot.JSON.Data.text = greeting || ', ' || InputRoot.XMLNSC.Person.Name;
//!             SET OutputRoot.JSON.Data.age = CAST(InputRoot.XMLNSC.Person.Age AS INTEGER);
//!             RETURN TRUE;
//!         END;
//!     END MODULE;";
//! let module = Module::builder().text("greet.esql", source).external("greeting", "Hello").compile()?;
//!
//! let mut runner = module.runner();
//! let results = runner.run(Domain::Xmlnsc, "<Person><Name>world</Name></Person>")?;
//! assert_eq!(results.messages[0].body, br#"{"text":"Hello, world"}"#);
//!
//! let error = runner.run(Domain::Xmlnsc, "<Person><Age>old</Age></Person>").unwrap_err();
//! assert!(error.numbers().contains(&2521), "a CAST failed");
//! # Ok::<(), esql::Error>(())
//! ```
//!
//! [`Builder::schema`] adds DFDL and XML schemas. A module run this way has no data sources and no Java: a statement that
//! needs one throws. `examples/embed.rs` runs one module from several threads.

#![warn(missing_docs)]

mod embed;

pub use embed::{Builder, Domain, Error, ErrorKind, Message, Module, Results, Runner};

/// A stack size for threads that no source or message can exhaust. Only the pages that are used take memory.
///
/// Any thread can run any message, as [`Runner::run`] moves to a new stack if little is left. But EVAL compiles its text on
/// the thread that runs it, so give that thread this stack if the text may be long.
pub const STACK_SIZE: usize = esql_interp::STACK_SIZE;

// These belong to the command and to the project's own tests, and may change in any release.
#[doc(hidden)]
pub mod deploy;
#[doc(hidden)]
pub mod observe;
#[doc(hidden)]
pub mod testing;
