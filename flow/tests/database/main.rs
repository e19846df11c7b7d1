//! Database statements, from ESQL to the driver. The ignored tests need a server: see `scripts/services`.

mod every_driver;
mod postgres;
mod requests;
mod sqlite;
mod support;
