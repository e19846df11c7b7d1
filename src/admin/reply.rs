//! The administration listener's responses.

use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use esql_flow::http::Response;
use http::StatusCode;
use http::header::{self, HeaderValue};
use serde_json::{Value, json};

/// The page runs only its own script, and no other page may frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; \
     form-action 'none'; frame-ancestors 'none'";

pub struct Refused(pub StatusCode, pub String);

pub fn with(status: StatusCode, content_type: &'static str, body: impl Into<String>) -> Response {
    let mut response = Response::new(body.into().into());
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn text(status: StatusCode, body: &str) -> Response {
    with(status, "text/plain; charset=utf-8", body)
}

pub fn json(status: StatusCode, body: &Value) -> Response {
    with(status, "application/json", format!("{body}\n"))
}

pub fn timestamp(time: SystemTime) -> String {
    DateTime::<Utc>::from(time).to_rfc3339_opts(SecondsFormat::Micros, true)
}

impl Refused {
    pub fn no_flow(key: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("no flow named {key} is deployed; GET /api/flows lists them"))
    }

    pub fn no_path(method: &str, path: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("the API has no {method} {path}"))
    }

    pub fn response(self) -> Response {
        let mut response = json(self.0, &json!({ "error": self.1 }));
        if self.0 == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
