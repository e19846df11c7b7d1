//! The syntax of ESQL.
