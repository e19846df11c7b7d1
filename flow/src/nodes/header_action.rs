//! What the HTTPHeader, MQHeader and JMSHeader nodes do to a header.

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    CarryForward,
    /// Makes the header if it is missing.
    Add,
    /// Changes only a header that is there.
    Modify,
    Delete,
}

impl Action {
    /// As MQHeader and JMSHeader spell them.
    pub const NAMES: [(&str, Self); 4] = [
        ("Carry forward header", Self::CarryForward),
        ("Add header", Self::Add),
        ("Modify header", Self::Modify),
        ("Delete header", Self::Delete),
    ];
}
