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
//! let results = runner.run(Domain::Xmlnsc, b"<Person><Name>world</Name></Person>")?;
//! assert_eq!(results.messages[0].body, br#"{"text":"Hello, world"}"#);
//!
//! let error = runner.run(Domain::Xmlnsc, b"<Person><Age>old</Age></Person>").unwrap_err();
//! assert!(error.numbers().contains(&2521), "a CAST failed");
//! # Ok::<(), esql::Error>(())
//! ```
//!
//! A module run this way has no data sources and no Java: a statement that needs one throws.

mod embed;

pub use embed::{Builder, Domain, Error, Message, Module, Results, Runner};

// These belong to the command and to the project's own tests, and may change in any release.
#[doc(hidden)]
pub mod deploy;
#[doc(hidden)]
pub mod observe;
#[doc(hidden)]
pub mod testing;
