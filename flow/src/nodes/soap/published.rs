//! The answers to `?wsdl`. Only the WSDL and what it imports can be asked for, and by number, never by path.

use hyper::header::{CONTENT_TYPE, HeaderValue};

use super::wsdl::{Wsdl, extensions};
use crate::http::{Request, Response};
use crate::markup::escaped;
use crate::validation::documents::{self, WSDL};

/// The document that the query names, with its imports and the port's address pointing at this server.
pub fn document(wsdl: &Wsdl, request: &Request) -> Option<Response> {
    let query = request.uri.query()?;
    let query_of = |place: usize| match wsdl.documents[place].is_wsdl {
        _ if place == 0 => "wsdl".into(),
        true => format!("wsdl=wsdl{}", place - 1),
        false => format!("xsd=xsd{}", place - 1),
    };
    let place = (0..wsdl.documents.len()).find(|&place| query_of(place).eq_ignore_ascii_case(query))?;
    let (document, url) = (&wsdl.documents[place], request.url());
    let address = escaped(url.split('?').next().unwrap_or_default(), true);
    let parsed = documents::parse(&document.text).ok()?;
    let ports = parsed.descendants().filter(|it| it.has_tag_name((WSDL, "port")));
    let own = ports.filter(|it| it.attribute("name") == wsdl.port.as_deref()).flat_map(|it| extensions(it, "address"));
    let addresses = own.filter_map(|it| Some((it.attribute_node("location")?.range_value(), address.clone())));
    let text = document.relinked(|target| format!("{address}?{}", query_of(target)), addresses.collect());
    let mut response = Response::new(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{text}").into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/xml; charset=utf-8"));
    Some(response)
}
