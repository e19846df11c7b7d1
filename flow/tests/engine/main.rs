//! The engine, driven through its public interface by an input and an output that live in memory.

mod loading;
mod running;
mod support;
