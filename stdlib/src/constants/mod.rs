//! The named constants that ESQL predefines. Names are case-sensitive, and nothing is built at start-up.

mod mq;
mod parsers;

use esql_runtime::Value;

/// The value of a name such as `NameValue`, `XMLNSC.Attribute` or `MQFMT_STRING`.
pub fn constant(name: &str) -> Option<Value> {
    parsers::value(name).map(Value::Integer).or_else(|| mq::value(name))
}

/// Every name that `constant` knows.
pub fn names() -> impl Iterator<Item = String> {
    parsers::names().chain(mq::names().map(String::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_have_ibms_values_and_types() {
        assert_eq!(constant("NameValue"), Some(0x0300_0000.into()));
        assert_eq!(constant("XMLNSC.Attribute"), Some(0xF1_0300_0100.into()));
        assert_eq!(constant("SOAP.NamespaceDecl"), Some(0x0300_0102.into()));
        assert_eq!(constant("MQEI_UNLIMITED"), Some((-1).into()));
        assert_eq!(constant("MQRC_NO_MSG_AVAILABLE"), Some(2033.into()));
        assert_eq!(constant("MQFMT_STRING"), Some("MQSTR   ".into()));
        assert_eq!(constant("MQCI_NEW_SESSION"), Some(b"AMQ!NEW_SESSION_CORRELID".to_vec().into()));
    }

    #[test]
    fn only_whole_names_in_their_own_case_are_known() {
        for name in ["", "namevalue", "XMLNSC", "XMLNSC.Name", ".Name", "MQFMT_", "MQFMT_STRIN", "MQFMT_STRING 'MQSTR"]
        {
            assert_eq!(constant(name), None, "{name}");
        }
    }

    #[test]
    fn every_name_is_listed_once_and_has_a_value() {
        let mut seen = std::collections::HashSet::new();
        for name in names() {
            assert!(constant(&name).is_some(), "{name}");
            assert!(seen.insert(name.clone()), "{name}");
        }
    }
}
