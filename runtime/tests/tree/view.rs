//! Trees as text, and the paths of fields.

use esql_runtime::CodePage;
use esql_runtime::domain::{DomainId, Output};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::view::{Layout, Limits, Prefixes, View};

use crate::support::{build_all, find, parse};

const LIMITS: Limits = Limits { depth: 9, children: 2, fields: 99, value_bytes: 8 };

fn compact() -> View<'static> {
    View { layout: Layout::Compact, ..View::default() }
}

fn whole(view: View, tree: &mut Tree, top: NodeId) -> String {
    let mut text = Vec::new();
    view.whole(tree, top, &mut Output::new(&mut text, None, CodePage::UTF8)).unwrap();
    String::from_utf8(text).unwrap()
}

fn bounded(tree: &mut Tree, top: NodeId, limits: Limits) -> String {
    let mut text = Vec::new();
    compact().bounded(tree, top, limits, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn large_list() -> String {
    format!("<list>{}</list>", "<row id='1'><name>some text</name></row>".repeat(60_000))
}

#[test]
fn the_trace_layout_pads_labels_and_names_among_siblings() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::JSON, r#"{"bay":"B'4","free":null,"tags":[19.5]}"#);
    let expected = "\
( ['json' : 0x0]
  (0x01000000:Object):Data = (
    (0x03000000:NameValue):bay  = 'B''4' (CHARACTER)
    (0x03000000:NameValue):free = NULL
    (0x01001000:Array    ):tags = (
      (0x03000000:NameValue):Item = 19.5 (DECIMAL)
    )
  )
)
";
    assert_eq!(whole(View::default(), tree, body), expected);
}

#[test]
fn a_field_with_a_value_lists_its_children_below() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::XMLNSC, r#"<a:b xmlns:a="u">t</a:b>"#);
    let expected = "\
( ['xmlnsc' : 0x0]
  (0x03000000:PCDataField)u:b = 't' (CHARACTER)
  (
    (0x03000102:NamespaceDecl)http://www.w3.org/2000/xmlns/:a = 'u' (CHARACTER)
  )
)
";
    assert_eq!(whole(View::default(), tree, body), expected);
}

#[test]
fn a_whole_view_streams_and_equals_that_of_a_parsed_tree() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::XMLNSC, large_list());
    let streamed = [View::default(), compact()].map(|view| whole(view, tree, body));
    assert!(tree.stats().peak_fields < 10_000, "{:?}", tree.stats());
    build_all(tree, body).unwrap();
    assert!(streamed == [View::default(), compact()].map(|view| whole(view, tree, body)));
}

#[test]
fn a_bounded_view_marks_what_it_has_not_parsed() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::XMLNSC, large_list());
    let text = bounded(tree, body, LIMITS);
    let row = "    row\n      id = '1'  (SingleAttribute)\n      name = 'some tex'… 9 characters\n";
    assert!(text.starts_with(&format!("XMLNSC\n  list\n{row}{row}    … ")), "{text}");
    assert!(text.ends_with("not yet parsed\n  … not yet parsed\n"), "{text}");
    assert!(tree.stats().bytes_parsed < 200_000, "{:?}", tree.stats());
    let list = find(tree, body, "list");
    assert_eq!(tree.count_children(list, &esql_runtime::tree::Filter::ANY).unwrap(), 60_000);
    assert_eq!(bounded(tree, list, Limits { fields: 0, ..LIMITS }), "list\n  … 60000 fields\n");
}

#[test]
fn the_compact_layout_cannot_drive_a_terminal() {
    let tree = &mut Tree::default();
    let body = parse(tree, DomainId::JSON, r#"{"\u001b[":"\u009b\n"}"#);
    let expected = "JSON\n  Data\n    {CAST(X'1b5b' AS CHARACTER CCSID 1208)} = '\\u{9b}\\n'\n";
    assert_eq!(whole(compact(), tree, body), expected);
}

#[test]
fn paths_have_their_namespaces_quotes_types_and_subscripts() {
    let tree = &mut Tree::default();
    let xml = r#"<o xmlns:p="u" id="1"><id/><p:x/><p:x/><a-b/><y xmlns="v"/></o>"#;
    let body = parse(tree, DomainId::XMLNSC, xml);
    let parent = find(tree, body, "o");
    let declared = [("ns".to_owned(), "u".to_owned())];
    let children = tree.glimpse(parent, 9).children;
    let paths: Vec<_> = children.iter().map(|&child| Prefixes(&declared).path(tree, None, child).unwrap()).collect();
    let expected = [
        ".o.(XMLNSC.NamespaceDecl)xmlns:p",
        ".o.(XMLNSC.Attribute)id",
        ".o.(XMLNSC.Element)id",
        ".o.ns:x[1]",
        ".o.ns:x[2]",
        ".o.\"a-b\"",
        ".o.{'v'}:y",
    ];
    assert_eq!(paths, expected);
}
