//! XPath 1.0 over the message tree, as a Route node's filters use it.
//!
//! `/` and the context are the body. The variables are the trees: `$Root`, `$Body`, `$Properties`, `$LocalEnvironment`,
//! `$Environment` and `$ExceptionList`. Whatever the types here cannot hold is refused by name when it is parsed.

mod evaluate;
mod functions;
mod parse;

use esql_runtime::Result;
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;

use self::evaluate::{Evaluator, Focus};
use self::functions::Function;
use crate::location::Top;

pub struct XPath(Expr);

enum Expr {
    Text(String),
    Number(f64),
    Binary(Operator, Box<[Expr; 2]>),
    Call(&'static Function, Vec<Expr>),
    /// With no top, it starts at the context.
    Path(Option<Top>, Vec<Step>),
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

struct Step {
    axis: Axis,
    /// `None` stands for any.
    namespace: Option<String>,
    name: Option<String>,
    predicates: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq)]
enum Axis {
    Child,
    Attribute,
    Parent,
    Itself,
    /// What `//` puts before a step.
    ItselfAndBelow,
    /// `text()`. The tree has no field for an element's text, so the element stands for it.
    Text,
}

impl XPath {
    /// `namespaces` gives the URI of a prefix.
    pub fn parse<'n>(text: &str, namespaces: &dyn Fn(&str) -> Option<&'n str>) -> Result<Self, String> {
        parse::parse(text, &|prefix| namespaces(prefix).map(String::from)).map(Self)
    }

    pub fn is_true(&self, tree: &mut Tree, message: Assembly) -> Result<bool> {
        Ok(Evaluator { tree, message }.evaluate(&self.0, Focus::BODY)?.truth())
    }
}

#[cfg(test)]
mod tests {
    use esql_runtime::Bytes;

    use super::*;
    use crate::InputFormat;

    const ORDER: &str = r#"<?xml version="1.0"?><o:order xmlns:o="urn:o" id="7"><line n="1"><sku>A-1</sku><qty>2</qty></line>
        <line n="2"><sku> b  2 </sku><qty>10.5</qty></line><note/><div>4</div></o:order>"#;

    fn truth(body: &str, pattern: &str) -> Result<bool, String> {
        let (tree, bytes) = (&mut Tree::default(), body.as_bytes());
        let message = InputFormat::new(None, None, bytes).unwrap().receive(tree, Bytes::from(bytes).into()).unwrap();
        Ok(XPath::parse(pattern, &|prefix| (prefix == "p").then_some("urn:o"))?.is_true(tree, message).unwrap())
    }

    #[test]
    fn paths_operators_and_functions_follow_xpath() {
        let all_true = [
            "$Root/XMLNSC/p:order/line/qty = 10.5 and /p:order/line/qty != 2 and p:order/@id = '7'",
            "count($Body/*) = 1 and count($Body/p:*/*) = 4 and count(/*/@*) = 1 and not(/order)",
            "//line[2]/@n = 2 and //line[last()]/qty > 10 and //line[qty < 3]/sku/text() = 'A-1'",
            "//sku[. = 'A-1']/../@n = 1 and count(//qty/../..) = 1 and //line[position() = 1]/qty = 2",
            "sum(//qty) = 12.5 and 1 + 2 * 3 = 7 and 7 mod 4 - -1 = 4 and //div div 8 = .5",
            "boolean(//note) and not(//note/text()) and //note = '' and not(//none = '') and not(//none != '')",
            "normalize-space(//line[2]/sku) = 'b 2' and string-length(//sku) = 3 and string(//line) = 'A-12'",
            "starts-with(//sku, 'A') and contains(//sku, \"-\") and concat(1, '/', 2.50, true()) = '1/2.5true'",
            "substring('12345', 1.5, 2.6) = '234' and substring-after('a-b', '-') = 'b' and substring-before('a', '-') = ''",
            "translate('--aaa--', 'abc-', 'ABC') = 'AAA' and round(-1.5) = -1 and floor(1.5) + ceiling(1.5) = 3",
            "local-name(/*) = 'order' and namespace-uri(/*) = 'urn:o' and $Properties/CodedCharSetId = 1208",
            "//note = true() and string(number('1e3')) = 'NaN' and $Environment and (false() or 'a')",
        ];
        for pattern in all_true {
            assert_eq!(truth(ORDER, pattern), Ok(true), "{pattern}");
            assert_eq!(truth(ORDER, &format!("not({pattern})")), Ok(false), "{pattern}");
        }
        let json = r#"{"on": true, "n": 1.50, "list": [1, 2]}"#;
        assert_eq!(truth(json, "$Body/Data/on = 'true' and /Data/n = 1.5 and /Data/list/Item[2] = 2"), Ok(true));
    }

    #[test]
    fn what_is_unsupported_is_named() {
        let deep = "(".repeat(10_000);
        let refused = [
            ("following-sibling::a", "axis following-sibling"),
            ("id('a')", "function id"),
            ("$Country = 'GB'", "variable $Country"),
            ("q:a", "prefix q"),
            ("a | b", "'| b'"),
            ("count()", "arguments"),
            ("count(1)", "path"),
            ("a[", "ends"),
            (&deep, "too long"),
        ];
        for (pattern, clue) in refused {
            assert!(truth(ORDER, pattern).unwrap_err().contains(clue), "{pattern}");
        }
    }
}
