//! `esql run`, from the outside.

mod bad_input;
mod databases;
mod dfdl;
mod jobs;
mod options;
mod output;
mod recordings;
mod records;
mod support;
mod validation;
mod watching;
