//! The tree and its domains, through the public API. One program, so that it is linked once.

mod documents;
mod json;
mod laziness;
mod scale;
mod support;
mod view;
mod xml;
