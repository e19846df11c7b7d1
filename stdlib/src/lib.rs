//! Operators, casts and built-in functions.
