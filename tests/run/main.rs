//! `esql run`, from the outside.

mod bad_input;
mod jobs;
mod options;
mod output;
mod records;
mod support;
