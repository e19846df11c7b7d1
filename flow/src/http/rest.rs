//! A REST API's definition, Swagger 2 or OpenAPI 3, as a table that leads from a request to an operation's Label.
//!
//! The toolkit's generated flow is an HTTPInput node and a RouteToLabel node; only the definition ties paths to labels.

use esql_runtime::Result;
use esql_runtime::tree::{NodeId, Tree};
use hyper::header::{ALLOW, HeaderValue};
use hyper::{Method, StatusCode};
use serde_json::Value;

use super::fields::{decode_path, decode_query};
use super::{FaultFormat, Request, Response};
use crate::engine::Setup;
use crate::paths;

const DESCRIPTOR: &str = "restapi.descriptor";
const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// How many `$ref`s may lead to one another.
const MAX_REFERENCES: usize = 16;

pub struct Api {
    /// Those with fixed text earlier in their path come first.
    operations: Vec<Operation>,
}

struct Operation {
    name: String,
    method: Method,
    segments: Vec<String>,
    parameters: Vec<Parameter>,
    is_implemented: bool,
}

struct Parameter {
    name: String,
    /// `path`, `query`, `header`, `formData` and so on.
    place: String,
    is_required: bool,
}

/// An operation, and the values that a request gives its parameters.
pub struct Invocation<'a> {
    name: &'a str,
    parameters: Vec<(&'a str, String)>,
}

impl Api {
    /// The API that this node's flow implements: the one that the project's descriptor gives it, or that the node's
    /// `definitionFile` names. `path` is the node's own.
    pub fn of(setup: &mut Setup, path: &str) -> Option<Self> {
        let named = setup.text("definitionFile").map(|file| Ok(Some(file.to_owned())));
        let api = named.unwrap_or_else(|| described_file(setup)).and_then(|file| {
            let Some(file) = file else { return Ok(None) };
            let labels = setup.flow.nodes.iter().filter_map(|node| node.properties.get("labelName"));
            let api = Self::parse(&read(setup, &file)?, path.trim_end_matches('*'), &labels.collect::<Vec<_>>());
            api.map(Some).map_err(|reason| format!("{file}: {reason}"))
        });
        api.unwrap_or_else(|reason| setup.refuse(reason))
    }

    fn parse(text: &str, base: &str, labels: &[&String]) -> Result<Self, String> {
        let definition: Value = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(text).map_err(|error| error.to_string())?,
            // By way of YAML's own values, as a key such as `200` is a number there.
            false => serde_norway::from_str::<serde_norway::Value>(text)
                .map_err(|error| error.to_string())
                .and_then(|yaml| serde_json::to_value(yaml).map_err(|error| error.to_string()))?,
        };
        let mut operations = Vec::new();
        if ["paths", "swagger", "openapi"].iter().all(|key| definition.get(key).is_none()) {
            return Err("it is neither a Swagger nor an OpenAPI definition".into());
        }
        let paths = definition["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| path.starts_with('/')) {
            let item = follow(&definition, item)?;
            for (method, operation) in METHODS.iter().filter_map(|method| Some((method, item.get(method)?))) {
                let name = operation["operationId"].as_str().map_or_else(|| toolkit_name(method, path), String::from);
                operations.push(Operation {
                    method: method.to_ascii_uppercase().parse().expect("it is one of METHODS"),
                    segments: segments(base).chain(segments(path)).map(String::from).collect(),
                    parameters: parameters(&definition, [operation, item])?,
                    is_implemented: labels.iter().any(|label| **label == name),
                    name,
                });
            }
        }
        operations.sort_by_cached_key(|operation| {
            let openness =
                |segment: &String| (segment.starts_with('{') && segment.ends_with('}'), segment.contains('{'));
            operation.segments.iter().map(openness).collect::<Vec<_>>()
        });
        Ok(Self { operations })
    }

    /// An error is the reply to a request that no operation takes.
    pub fn find(&self, request: &Request, format: FaultFormat) -> Result<Invocation<'_>, Box<Response>> {
        let given: Vec<_> = segments(request.uri.path()).map(decode_path).collect();
        let refusal = |status, detail| Box::new(format.reply(status, detail));
        let mut allowed = Vec::new();
        for operation in self.operations.iter().filter(|operation| operation.segments.len() == given.len()) {
            let mut parameters = Vec::new();
            if !operation.segments.iter().zip(&given).all(|(template, text)| bind(template, text, &mut parameters)) {
                continue;
            } else if operation.method != request.method {
                allowed.push(operation.method.as_str());
                continue;
            } else if !operation.is_implemented {
                return Err(refusal(StatusCode::NOT_IMPLEMENTED, "The operation has not been implemented."));
            }
            for parameter in &operation.parameters {
                let Some(values) = parameter.values(request) else { continue };
                if values.is_empty() && parameter.is_required {
                    return Err(refusal(StatusCode::BAD_REQUEST, "A required parameter is missing."));
                }
                parameters.extend(values.into_iter().map(|value| (parameter.name.as_str(), value)));
            }
            return Ok(Invocation { name: &operation.name, parameters });
        }
        if allowed.is_empty() {
            return Err(refusal(StatusCode::NOT_FOUND, "The API has no such resource."));
        }
        allowed.sort_unstable();
        allowed.dedup();
        let mut response = refusal(StatusCode::METHOD_NOT_ALLOWED, "The resource does not take this method.");
        response.headers_mut().insert(ALLOW, HeaderValue::try_from(allowed.join(", ")).expect("methods are printable"));
        Err(response)
    }
}

impl Invocation<'_> {
    /// Adds `REST.Input`, and the destination that RouteToLabel reads.
    pub fn add_to(&self, tree: &mut Tree, local_environment: NodeId, request: &Request) -> Result<()> {
        paths::set(tree, local_environment, &paths::LABEL, self.name)?;
        let input = paths::create(tree, local_environment, &["REST", "Input"])?;
        tree.append_value(input, "Method", request.method.as_str());
        tree.append_value(input, "Operation", self.name);
        tree.append_value(input, "Path", &*decode_path(request.uri.path()));
        tree.append_value(input, "URI", request.url());
        if !self.parameters.is_empty() {
            let folder = tree.append_folder(input, "Parameters");
            self.parameters.iter().for_each(|(name, value)| _ = tree.append_value(folder, name, value.as_str()));
        }
        Ok(())
    }
}

impl Parameter {
    /// `None` for one that is not looked for: it is in the path, the body, a cookie or a multipart form.
    fn values(&self, request: &Request) -> Option<Vec<String>> {
        let among = |query: &str| decode_query(query).filter(|pair| pair.0 == self.name).map(|pair| pair.1).collect();
        match self.place.as_str() {
            "query" => Some(among(request.uri.query().unwrap_or_default())),
            "header" => Some(request.header(&self.name).map(|value| value.to_string()).into_iter().collect()),
            "formData" if request.header("content-type")?.starts_with("application/x-www-form-urlencoded") => {
                Some(among(&String::from_utf8_lossy(&request.body)))
            }
            _ => None,
        }
    }
}

/// The definition that the project's descriptor names, if this flow is its implementation.
fn described_file(setup: &Setup) -> Result<Option<String>, String> {
    if setup.node.parent.is_some() || setup.resources.projects.first().and_then(|it| it.file(DESCRIPTOR)).is_none() {
        return Ok(None);
    }
    let text = read(setup, DESCRIPTOR)?;
    let document = crate::xml_file::parse(&text).map_err(|error| format!("{DESCRIPTOR}: {error}"))?;
    let attribute = |name| document.root_element().attribute(name).ok_or(format!("{DESCRIPTOR} has no {name}"));
    let flow = attribute("implementation")?.trim_end_matches(".msgflow").replace('/', ".");
    (flow == setup.flow.name).then(|| attribute("definitionFile").map(String::from)).transpose()
}

fn read(setup: &Setup, path: &str) -> Result<String, String> {
    let file = setup.file(path).ok_or(format!("the API's definition, {path}, was not found"))?;
    Ok(encoding_rs::UTF_8.decode(&file.bytes().map_err(|error| error.to_string())?).0.into_owned())
}

/// What the toolkit calls an operation that has no `operationId`: `post /upload/{pdfName}` is `postPdfName`.
fn toolkit_name(method: &str, path: &str) -> String {
    let mut last = segments(path).last().unwrap_or_default().chars().filter(|it| it.is_alphanumeric() || *it == '_');
    method.chars().chain(last.next().map(|first| first.to_ascii_uppercase())).chain(last).collect()
}

/// An operation's own parameters overrule those of its path.
fn parameters(definition: &Value, owners: [&Value; 2]) -> Result<Vec<Parameter>, String> {
    let mut found = Vec::<Parameter>::new();
    for parameter in owners.iter().filter_map(|owner| owner["parameters"].as_array()).flatten() {
        let parameter = follow(definition, parameter)?;
        let [name, place] = ["name", "in"].map(|key| parameter[key].as_str().unwrap_or_default().to_owned());
        if found.iter().all(|known| (&known.name, &known.place) != (&name, &place)) {
            found.push(Parameter { name, place, is_required: parameter["required"] == true });
        }
    }
    Ok(found)
}

fn follow<'a>(definition: &'a Value, mut value: &'a Value) -> Result<&'a Value, String> {
    for _ in 0..MAX_REFERENCES {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        let target = reference.strip_prefix('#').and_then(|pointer| definition.pointer(&decode_path(pointer)));
        value = target.ok_or(format!("the reference {reference} leads to nothing in this file"))?;
    }
    Err("references lead to one another without end".into())
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Matches one segment against a template such as `{name}.{type}`. A parameter ends at the first text that follows it.
fn bind<'a>(template: &'a str, text: &str, parameters: &mut Vec<(&'a str, String)>) -> bool {
    let mut parts = template.split('{');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let mut parts = parts.map(|part| part.split_once('}').unwrap_or((part, ""))).peekable();
    while let Some((name, after)) = parts.next() {
        let cut = if parts.peek().is_some() { rest.split_once(after) } else { rest.strip_suffix(after).zip(Some("")) };
        let Some((value, remainder)) = cut.filter(|(value, _)| !value.is_empty()) else { return false };
        parameters.push((name, value.into()));
        rest = remainder;
    }
    rest.is_empty()
}
