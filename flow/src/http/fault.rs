//! The replies that the server makes itself. They say nothing of the flow's source, its files or its data.

use esql_runtime::Exception;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};

use super::Response;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultFormat {
    Soap11,
    Soap12,
    Html,
    Json,
}

impl FaultFormat {
    pub const NAMES: [(&str, Self); 6] = [
        ("SOAP 1.1", Self::Soap11),
        ("SOAP1.1", Self::Soap11),
        ("SOAP 1.2", Self::Soap12),
        ("SOAP1.2", Self::Soap12),
        ("HTML", Self::Html),
        ("JSON", Self::Json),
    ];

    /// An exception's text may quote source, paths and other people's data, so only its numbers are given.
    pub fn failure(self, exception: &Exception) -> Response {
        let numbers: Vec<_> = exception.chain().map(|level| format!("BIP{}", level.number)).collect();
        let kind = exception.root_cause().kind.level_name();
        let detail = format!("The flow failed with a {kind} ({}). The server's log has the cause.", numbers.join(", "));
        self.response(StatusCode::INTERNAL_SERVER_ERROR, None, &detail)
    }

    pub fn reply(self, status: StatusCode, detail: &'static str) -> Response {
        self.response(status, None, detail)
    }

    /// `detail` has nothing left to escape. `blame` is a SOAP fault's code, which otherwise follows from the status.
    pub fn response(self, status: StatusCode, blame: Option<&str>, detail: &str) -> Response {
        let (code, reason) = (status.as_u16(), status.canonical_reason().unwrap_or_default());
        let envelope = |namespace: &str, fault: String| {
            format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?><soapenv:Envelope xmlns:soapenv=\"{namespace}\">\
                 <soapenv:Body><soapenv:Fault>{fault}</soapenv:Fault></soapenv:Body></soapenv:Envelope>"
            )
        };
        let (content_type, body) = match self {
            Self::Soap11 => {
                let blame = blame.unwrap_or(if status.is_client_error() { "Client" } else { "Server" });
                let fault = format!("<faultcode>soapenv:{blame}</faultcode><faultstring>{detail}</faultstring>");
                ("text/xml; charset=utf-8", envelope("http://schemas.xmlsoap.org/soap/envelope/", fault))
            }
            Self::Soap12 => {
                let blame = blame.unwrap_or(if status.is_client_error() { "Sender" } else { "Receiver" });
                let fault = format!(
                    "<soapenv:Code><soapenv:Value>soapenv:{blame}</soapenv:Value></soapenv:Code>\
                     <soapenv:Reason><soapenv:Text xml:lang=\"en\">{detail}</soapenv:Text></soapenv:Reason>"
                );
                ("application/soap+xml; charset=utf-8", envelope("http://www.w3.org/2003/05/soap-envelope", fault))
            }
            Self::Html => (
                "text/html; charset=utf-8",
                format!("<!DOCTYPE html><title>{code} {reason}</title><h1>{code} {reason}</h1><p>{detail}</p>\n"),
            ),
            Self::Json => (
                "application/json",
                format!(r#"{{"error":{{"code":{code},"status":"{reason}","detail":"{detail}"}}}}"#),
            ),
        };
        let mut response = Response::new(body.into());
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response
    }
}
