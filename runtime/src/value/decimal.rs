//! DECIMAL.

#[derive(Clone, Debug, PartialEq)]
pub struct Decimal {
    coefficient: i64,
    scale: i32,
}
