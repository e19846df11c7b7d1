//! What a WSDL 1.1 document, with those that it imports, says of one SOAP binding.

use std::path::PathBuf;

use esql_runtime::Text;
use esql_runtime::domain::soap::Version;
use roxmltree::Node;

use crate::engine::Setup;
use crate::validation::documents::{self, Document, WSDL};

/// The namespaces of the bindings, in the order of [`Version::ALL`].
pub const BINDINGS: [&str; 2] = ["http://schemas.xmlsoap.org/wsdl/soap/", "http://schemas.xmlsoap.org/wsdl/soap12/"];

/// A namespace and a local name.
pub type QName = (String, String);

pub struct Wsdl {
    /// The one that the node names comes first.
    pub documents: Vec<Document>,
    pub version: Version,
    pub operations: Vec<Operation>,
    /// The fields of `SOAP.Context` that are the same for every operation.
    pub context: Vec<(&'static str, Text)>,
    pub port: Option<String>,
    pub address: Option<String>,
}

pub struct Operation {
    pub name: Text,
    pub action: String,
    /// The first element in a request's Body, unless that is empty.
    pub request: Option<QName>,
    /// The header blocks of a request.
    pub headers: Vec<QName>,
    pub is_one_way: bool,
    pub is_rpc: bool,
}

/// The root elements of the WSDL documents.
struct Definitions<'a>(Vec<Node<'a, 'a>>);

impl Wsdl {
    pub fn of(setup: &mut Setup) -> Option<Self> {
        let name = setup.required("wsdlFileName")?;
        let path = find(setup, name).or_else(|| setup.refuse(format!("the WSDL file {name} was not found")))?;
        let chosen = [setup.text("selectedBinding"), setup.text("selectedPort")];
        let documents = documents::gather(setup.resources.models.files(), &[path]).map_err(|it| setup.lack(it)).ok()?;
        let wsdl =
            Self::read(&documents, name, chosen).map_err(|reason| setup.lack(format!("{name}: {reason}"))).ok()?;
        Some(Self { documents, ..wsdl })
    }

    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.name.as_str() == name)
    }

    /// With no binding chosen, the first for SOAP is taken. The documents are left for the caller to add.
    fn read(documents: &[Document], file: &str, [binding, port]: [Option<&str>; 2]) -> Result<Self, String> {
        let parsed = documents.iter().filter(|it| it.is_wsdl).map(|it| documents::parse(&it.text));
        let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
        let definitions = Definitions(parsed.iter().map(|it| it.root_element()).collect());
        let is_chosen = |node: &Node, chosen: Option<&str>| chosen.is_none_or(|chosen| name_of(*node) == chosen);
        let mut bindings = definitions.all("binding").filter(|it| is_chosen(it, binding));
        let (binding, soap) = bindings
            .find_map(|binding| Some((binding, extensions(binding, "binding").next()?)))
            .ok_or_else(|| format!("it has no SOAP binding {}", binding.unwrap_or("at all")))?;
        let port_type = definitions.referenced(binding, "type", "portType")?;
        let operations = children(binding, "operation").map(|bound| definitions.operation(bound, soap, port_type));
        let ports = definitions.all("service").flat_map(|service| children(service, "port"));
        let mut ports = ports.filter(|it| is_chosen(it, port));
        let port = ports.find(|it| qname(*it, "binding").is_some_and(|(_, local)| local == name_of(binding)));
        let mut context = vec![("portType", name_of(port_type)), ("portTypeNamespace", namespace_of(port_type))];
        if let Some((port, service)) = port.and_then(|port| Some((port, port.parent()?))) {
            context.extend([("port", name_of(port)), ("service", name_of(service))]);
            context.push(("serviceNamespace", namespace_of(service)));
        }
        context.push(("fileName", file));
        Ok(Self {
            version: Version::ALL[usize::from(soap.tag_name().namespace() == Some(BINDINGS[1]))],
            operations: operations.collect::<Result<_, _>>()?,
            context: context.into_iter().map(|(name, value)| (name, value.into())).collect(),
            address: port.and_then(|it| extensions(it, "address").next()?.attribute("location")).map(String::from),
            port: port.map(|port| name_of(port).into()),
            documents: Vec::new(),
        })
    }
}

impl<'a> Definitions<'a> {
    fn all(&self, kind: &'static str) -> impl Iterator<Item = Node<'a, 'a>> + use<'a> {
        self.0.clone().into_iter().flat_map(move |root| children(root, kind))
    }

    /// The definition that an attribute of `from` names.
    fn referenced(&self, from: Node, attribute: &str, kind: &'static str) -> Result<Node<'a, 'a>, String> {
        let (namespace, local) = qname(from, attribute).unwrap_or_default();
        let found = self.all(kind).find(|it| name_of(*it) == local && namespace_of(*it) == namespace);
        found.ok_or_else(|| format!("it has no {kind} named {{{namespace}}}:{local}"))
    }

    fn operation(&self, bound: Node, binding: Node, port_type: Node) -> Result<Operation, String> {
        let (name, soap) = (name_of(bound), extensions(bound, "operation").next());
        let declared = children(port_type, "operation").find(|it| name_of(*it) == name);
        let declared = declared.ok_or_else(|| format!("its port type has no operation {name}"))?;
        let input = children(bound, "input").next().unwrap_or(bound);
        if bound.descendants().any(|it| it.tag_name().name() == "multipartRelated") {
            return Err(format!("the operation {name} has attachments, which are not supported"));
        }
        let is_rpc = soap.and_then(|it| it.attribute("style")).or(binding.attribute("style")) == Some("rpc");
        let body = extensions(input, "body").next();
        let element_of = |message: Node, is_wanted: &dyn Fn(&str) -> bool| {
            let parts = children(self.referenced(message, "message", "message")?, "part");
            Ok::<_, String>(parts.filter(|it| is_wanted(name_of(*it))).find_map(|part| qname(part, "element")))
        };
        let mut headers = Vec::new();
        for header in extensions(input, "header") {
            headers.extend(element_of(header, &|part| header.attribute("part") == Some(part))?);
        }
        let is_in_body = |part: &str| match body.and_then(|it| it.attribute("parts")) {
            Some(parts) => parts.split_whitespace().any(|it| it == part),
            None => true,
        };
        let request = match children(declared, "input").next() {
            _ if is_rpc => {
                Some((body.and_then(|it| it.attribute("namespace")).unwrap_or_default().into(), name.into()))
            }
            Some(message) => element_of(message, &is_in_body)?,
            None => None,
        };
        let action = soap.and_then(|it| it.attribute("soapAction")).unwrap_or_default().into();
        let is_one_way = children(declared, "output").next().is_none();
        Ok(Operation { name: name.into(), action, request, headers, is_one_way, is_rpc })
    }
}

/// In a message set project, the file lies under the folder of its set.
fn find(setup: &Setup, name: &str) -> Option<PathBuf> {
    let name = name.replace('\\', "/");
    let (name, projects) = (name.trim_start_matches('/'), &setup.resources.projects);
    let files = || projects.iter().flat_map(|project| project.files().iter().map(move |file| (project, file)));
    let ending = format!("/{name}");
    let found = files().find(|(_, it)| it.path == name).or_else(|| files().find(|(_, it)| it.path.ends_with(&ending)));
    found.map(|(project, file)| project.place_of(file))
}

fn children<'a, 'text>(parent: Node<'a, 'text>, local: &'static str) -> impl Iterator<Item = Node<'a, 'text>> {
    parent.children().filter(move |child| child.has_tag_name((WSDL, local)))
}

/// The children that belong to a SOAP binding.
pub fn extensions<'a, 'text>(parent: Node<'a, 'text>, local: &'static str) -> impl Iterator<Item = Node<'a, 'text>> {
    parent.children().filter(move |child| BINDINGS.iter().any(|binding| child.has_tag_name((*binding, local))))
}

fn name_of<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("name").unwrap_or_default()
}

fn namespace_of<'a>(node: Node<'a, '_>) -> &'a str {
    node.document().root_element().attribute("targetNamespace").unwrap_or_default()
}

fn qname(node: Node, attribute: &str) -> Option<QName> {
    let text = node.attribute(attribute)?.trim();
    let (prefix, local) = text.split_once(':').map_or((None, text), |(prefix, local)| (Some(prefix), local));
    Some((node.lookup_namespace_uri(prefix).unwrap_or_default().into(), local.into()))
}
